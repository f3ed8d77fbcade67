- metadata:
    labels:
      app.kubernetes.io/name: dm-cluster
      app.kubernetes.io/managed-by: tidb-operator
      app.kubernetes.io/instance: a
      app.kubernetes.io/component: dm-master
    annotations:
      prometheus.io/scrape: "true"
      prometheus.io/port: "8261"
      prometheus.io/path: /metrics
  spec:
    containers:
      - name: dm-master
        image: pingcap/dm
        imagePullPolicy: IfNotPresent
        command:
          - /bin/sh
          - /usr/local/bin/dm_master_start_script.sh
        ports:
          - name: peer
            containerPort: 8291
            protocol: TCP
          - name: client
            containerPort: 8261
            protocol: TCP
        env:
          - name: NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          - name: PEER_SERVICE_NAME
            value: a-dm-master-peer
          - name: SERVICE_NAME
            value: a-dm-master
          - name: SET_NAME
            value: a-dm-master
          - name: TZ
            value: UTC
        resources: {}
        volumeMounts:
          - name: annotations
            mountPath: /etc/podinfo
            readOnly: true
          - name: config
            mountPath: /etc/dm-master
            readOnly: true
          - name: startup-script
            mountPath: /usr/local/bin
            readOnly: true
          - name: dm-master
            mountPath: /var/lib/dm-master
    volumes:
      - name: annotations
        downwardAPI:
          items:
            - path: annotations
              fieldRef:
                fieldPath: metadata.annotations
      - name: config
        configMap:
          name: a-dm-master
          items:
            - key: config-file
              path: dm-master.toml
      - name: startup-script
        configMap:
          name: a-dm-master
          items:
            - key: startup-script
              path: dm_master_start_script.sh
- metadata:
    labels:
      app.kubernetes.io/name: dm-cluster
      app.kubernetes.io/managed-by: tidb-operator
      app.kubernetes.io/instance: a
      app.kubernetes.io/component: dm-worker
    annotations:
      prometheus.io/scrape: "true"
      prometheus.io/port: "8262"
      prometheus.io/path: /metrics
  spec:
    containers:
      - name: dm-worker
        image: pingcap/dm
        imagePullPolicy: IfNotPresent
        command:
          - /bin/sh
          - /usr/local/bin/dm_worker_start_script.sh
        ports:
          - name: client
            containerPort: 8262
            protocol: TCP
        env:
          - name: NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          - name: CLUSTER_NAME
            value: a
          - name: HEADLESS_SERVICE_NAME
            value: a-dm-worker-peer
          - name: SET_NAME
            value: a-dm-worker
          - name: TZ
            value: UTC
        resources: {}
        volumeMounts:
          - name: annotations
            mountPath: /etc/podinfo
            readOnly: true
          - name: config
            mountPath: /etc/dm-worker
            readOnly: true
          - name: startup-script
            mountPath: /usr/local/bin
            readOnly: true
          - name: dm-worker
            mountPath: /var/lib/dm-worker
    volumes:
      - name: annotations
        downwardAPI:
          items:
            - path: annotations
              fieldRef:
                fieldPath: metadata.annotations
      - name: config
        configMap:
          name: a-dm-worker
          items:
            - key: config-file
              path: dm-worker.toml
      - name: startup-script
        configMap:
          name: a-dm-worker
          items:
            - key: startup-script
              path: dm_worker_start_script.sh
- metadata:
    labels:
      team: b
      tier: db
      app.kubernetes.io/instance: a
      app.kubernetes.io/name: dm-cluster
      app.kubernetes.io/managed-by: tidb-operator
      app.kubernetes.io/component: dm-master
    annotations:
      prometheus.io/scrape: "false"
      prometheus.io/port: "8261"
      prometheus.io/path: /metrics
  spec:
    containers:
      - name: dm-master
        image: mirror/dm:v8.5.7
        imagePullPolicy: IfNotPresent
        command:
          - /bin/sh
          - /usr/local/bin/dm_master_start_script.sh
        ports:
          - name: peer
            containerPort: 8291
            protocol: TCP
          - name: client
            containerPort: 8261
            protocol: TCP
        env:
          - name: NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          - name: PEER_SERVICE_NAME
            value: a-dm-master-peer
          - name: SERVICE_NAME
            value: a-dm-master
          - name: SET_NAME
            value: a-dm-master
          - name: TZ
            value: Europe/Oslo
          - name: POD_NAME
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: GOGC
            value: "80"
        resources:
          requests:
            cpu: "1"
          limits:
            memory: 1Gi
        volumeMounts:
          - name: annotations
            mountPath: /etc/podinfo
            readOnly: true
          - name: config
            mountPath: /etc/dm-master
            readOnly: true
          - name: startup-script
            mountPath: /usr/local/bin
            readOnly: true
          - name: dm-master
            mountPath: /var/lib/dm-master
          - name: dm-master-tls
            mountPath: /var/lib/dm-master-tls
            readOnly: true
          - name: mysql
            mountPath: /var/lib/source-tls/mysql
            readOnly: true
          - name: tls-48882ab48bfdf3be
            mountPath: /var/lib/source-tls/config
            readOnly: true
          - name: tls-c34df3c681e5b01b
            mountPath: /var/lib/source-tls/tidb.example.com
            readOnly: true
      - name: logs
        image: busybox
    volumes:
      - name: annotations
        downwardAPI:
          items:
            - path: annotations
              fieldRef:
                fieldPath: metadata.annotations
      - name: config
        configMap:
          name: a-dm-master-49c90a8
          items:
            - key: config-file
              path: dm-master.toml
      - name: startup-script
        configMap:
          name: a-dm-master-49c90a8
          items:
            - key: startup-script
              path: dm_master_start_script.sh
      - name: dm-master-tls
        secret:
          secretName: a-dm-master-cluster-secret
      - name: mysql
        secret:
          secretName: mysql
      - name: tls-48882ab48bfdf3be
        secret:
          secretName: config
      - name: tls-c34df3c681e5b01b
        secret:
          secretName: tidb.example.com
    hostNetwork: true
    dnsPolicy: ClusterFirstWithHostNet
    nodeSelector:
      pool: dm
    tolerations:
      - operator: Exists
    securityContext:
      runAsUser: 1000
    serviceAccountName: dm
    serviceAccount: dm
    topologySpreadConstraints:
      - maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: dm-cluster
            app.kubernetes.io/managed-by: tidb-operator
            app.kubernetes.io/instance: a
            app.kubernetes.io/component: dm-master
        topologyKey: topology.kubernetes.io/zone
- metadata:
    labels:
      team: a
      tier: db
      app.kubernetes.io/instance: a
      app.kubernetes.io/name: dm-cluster
      app.kubernetes.io/managed-by: tidb-operator
      app.kubernetes.io/component: dm-worker
    annotations:
      prometheus.io/scrape: "false"
      prometheus.io/port: "8262"
      prometheus.io/path: /metrics
  spec:
    containers:
      - name: dm-worker
        image: pingcap/dm:nightly
        imagePullPolicy: IfNotPresent
        command:
          - /bin/sh
          - /usr/local/bin/dm_worker_start_script.sh
        ports:
          - name: client
            containerPort: 8262
            protocol: TCP
        env:
          - name: NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          - name: CLUSTER_NAME
            value: a
          - name: HEADLESS_SERVICE_NAME
            value: a-dm-worker-peer
          - name: SET_NAME
            value: a-dm-worker
          - name: TZ
            value: Europe/Oslo
        resources: {}
        volumeMounts:
          - name: annotations
            mountPath: /etc/podinfo
            readOnly: true
          - name: config
            mountPath: /etc/dm-worker
            readOnly: true
          - name: startup-script
            mountPath: /usr/local/bin
            readOnly: true
          - name: dm-worker
            mountPath: /var/lib/dm-worker
          - name: scratch
            mountPath: /scratch
          - name: dm-worker-tls
            mountPath: /var/lib/dm-worker-tls
            readOnly: true
          - name: mysql
            mountPath: /var/lib/source-tls/mysql
            readOnly: true
          - name: tls-48882ab48bfdf3be
            mountPath: /var/lib/source-tls/config
            readOnly: true
          - name: tls-c34df3c681e5b01b
            mountPath: /var/lib/source-tls/tidb.example.com
            readOnly: true
    volumes:
      - name: annotations
        downwardAPI:
          items:
            - path: annotations
              fieldRef:
                fieldPath: metadata.annotations
      - name: config
        configMap:
          name: a-dm-worker-12bacc6
          items:
            - key: config-file
              path: dm-worker.toml
      - name: startup-script
        configMap:
          name: a-dm-worker-12bacc6
          items:
            - key: startup-script
              path: dm_worker_start_script.sh
      - name: dm-worker-tls
        secret:
          secretName: a-dm-worker-cluster-secret
      - name: mysql
        secret:
          secretName: mysql
      - name: tls-48882ab48bfdf3be
        secret:
          secretName: config
      - name: tls-c34df3c681e5b01b
        secret:
          secretName: tidb.example.com
      - name: scratch
        emptyDir: {}
    nodeSelector:
      pool: dm
    tolerations:
      - operator: Exists
    securityContext:
      runAsUser: 1000
    topologySpreadConstraints:
      - maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: dm-cluster
            app.kubernetes.io/managed-by: tidb-operator
            app.kubernetes.io/instance: a
            app.kubernetes.io/component: dm-worker
        topologyKey: topology.kubernetes.io/zone
