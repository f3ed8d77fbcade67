import type * as k8s from '@kubernetes/client-node';
import { objectType } from './types.ts';

export const ConfigMaps = objectType<k8s.V1ConfigMap>('v1', 'ConfigMap');
export const Events = objectType<k8s.CoreV1Event>('v1', 'Event');
export const Namespaces = objectType<k8s.V1Namespace>('v1', 'Namespace');
export const Nodes = objectType<k8s.V1Node>('v1', 'Node');
export const PersistentVolumeClaims = objectType<k8s.V1PersistentVolumeClaim>('v1', 'PersistentVolumeClaim');
export const PersistentVolumes = objectType<k8s.V1PersistentVolume>('v1', 'PersistentVolume');
export const Pods = objectType<k8s.V1Pod>('v1', 'Pod');
export const Secrets = objectType<k8s.V1Secret>('v1', 'Secret');
export const ServiceAccounts = objectType<k8s.V1ServiceAccount>('v1', 'ServiceAccount');
export const Services = objectType<k8s.V1Service>('v1', 'Service');
export const DaemonSets = objectType<k8s.V1DaemonSet>('apps/v1', 'DaemonSet');
export const Deployments = objectType<k8s.V1Deployment>('apps/v1', 'Deployment');
export const StatefulSets = objectType<k8s.V1StatefulSet>('apps/v1', 'StatefulSet');
export const Jobs = objectType<k8s.V1Job>('batch/v1', 'Job');
export const EndpointSlices = objectType<k8s.V1EndpointSlice>('discovery.k8s.io/v1', 'EndpointSlice');
export const Ingresses = objectType<k8s.V1Ingress>('networking.k8s.io/v1', 'Ingress', 'ingresses');
export const NetworkPolicies = objectType<k8s.V1NetworkPolicy>(
  'networking.k8s.io/v1',
  'NetworkPolicy',
  'networkpolicies',
);
export const StorageClasses = objectType<k8s.V1StorageClass>('storage.k8s.io/v1', 'StorageClass', 'storageclasses');
