// What a kubelet gives a container: its environment and its files.
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { V1KeyToPath, V1Volume } from '@kubernetes/client-node';
import { ConfigMaps, PersistentVolumeClaims, Secrets } from '../../../lib/kube/builtin.ts';
import type { Wire } from '../../../lib/kube/types.ts';
import type { ClusterAccess, Container, Pod } from './stand-in.ts';
import { volumeDirectory } from './volumes.ts';

/** The container cannot start yet; `reason` is what the kubelet would report. */
export class MissingInput extends Error {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

type Data = Record<string, Buffer>;

export class PodInputs {
  readonly #cluster: ClusterAccess;
  readonly #root: string;
  readonly #directory: string;
  readonly #ip: string;

  constructor(cluster: ClusterAccess, root: string, pod: Pod, ip: string) {
    this.#cluster = cluster;
    this.#root = root;
    this.#directory = join(root, 'pods', pod.metadata.uid);
    this.#ip = ip;
  }

  async environment(pod: Pod, { env = [], envFrom = [] }: Container): Promise<Record<string, string>> {
    const reason = 'CreateContainerConfigError';
    const values: Record<string, string> = { HOSTNAME: pod.spec?.hostname ?? pod.metadata.name };
    for (const { prefix = '', secretRef, configMapRef } of envFrom) {
      const data = await this.#data(pod, secretRef ? 'secret' : 'configmap', secretRef ?? configMapRef ?? {}, reason);
      for (const [key, value] of Object.entries(data)) values[prefix + key] = value.toString();
    }
    for (const { name, value = '', valueFrom: { secretKeyRef, configMapKeyRef, fieldRef } = {} } of env) {
      const ref = secretKeyRef ?? configMapKeyRef;
      const found = ref && (await this.#data(pod, secretKeyRef ? 'secret' : 'configmap', ref, reason))[ref.key];
      if (ref && !found && !ref.optional) throw new MissingInput(reason, `couldn't find key ${ref.key} in ${ref.name}`);
      if (!ref || found)
        values[name] = found?.toString() ?? (fieldRef ? this.#field(pod, fieldRef.fieldPath) : expand(value, values));
    }
    return values;
  }

  /** Only checks that every Secret and ConfigMap is there. */
  async checkVolumes(pod: Pod): Promise<void> {
    for (const volume of pod.spec?.volumes ?? []) await this.#files(pod, volume);
  }

  /** Makes a new root for the container, with its mounts, and returns it. */
  async mount(pod: Pod, container: Container): Promise<string> {
    const root = join(this.#directory, 'containers', container.name);
    rmSync(root, { recursive: true, force: true });
    mkdirSync(join(root, 'tmp'), { recursive: true });
    await this.refresh(pod);
    for (const { name, mountPath, subPath = '' } of (container.volumeMounts ?? []).toSorted(
      (a, b) => a.mountPath.length - b.mountPath.length,
    )) {
      const claimName = pod.spec?.volumes?.find((volume) => volume.name === name)?.persistentVolumeClaim?.claimName;
      const claim = (await this.#cluster.list(PersistentVolumeClaims)).find(
        ({ metadata }) => metadata.namespace === pod.metadata.namespace && metadata.name === claimName,
      );
      // The list of claims may be older than the pod's scheduling.
      if (claimName && !claim?.spec?.volumeName)
        throw new MissingInput('ContainerCreating', `claim "${claimName}" is not bound yet`);
      const source = claim?.spec?.volumeName
        ? volumeDirectory(this.#root, claim.spec.volumeName)
        : join(this.#directory, 'volumes', name);
      const target = join(root, join('/', mountPath).replace(/\/$/, ''));
      mkdirSync(source, { recursive: true });
      mkdirSync(dirname(target), { recursive: true });
      rmSync(target, { recursive: true, force: true });
      symlinkSync(join(source, subPath), target);
    }
    return root;
  }

  /** Rewrites projected files, as the kubelet does while a pod runs. */
  async refresh(pod: Pod, only?: 'downwardAPI'): Promise<void> {
    for (const volume of (pod.spec?.volumes ?? []).filter((candidate) => !only || candidate[only])) {
      for (const [path, content] of Object.entries(await this.#files(pod, volume))) {
        const file = join(this.#directory, 'volumes', volume.name, path);
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(`${file}.new`, content);
        renameSync(`${file}.new`, file);
      }
    }
  }

  remove(): void {
    rmSync(this.#directory, { recursive: true, force: true });
  }

  async #files(pod: Pod, { secret, configMap, downwardAPI }: Wire<V1Volume>): Promise<Data> {
    const pick = (data: Data, items?: V1KeyToPath[]) => {
      const absent = items?.find(({ key }) => !data[key]);
      if (absent && !(secret ?? configMap)?.optional)
        throw new MissingInput('ContainerCreating', `references non-existent key: ${absent.key}`);
      return items
        ? Object.fromEntries(items.flatMap(({ key, path }) => (data[key] ? [[path, data[key]]] : [])))
        : data;
    };
    if (secret)
      return pick(
        await this.#data(pod, 'secret', { ...secret, name: secret.secretName }, 'ContainerCreating'),
        secret.items,
      );
    if (configMap) return pick(await this.#data(pod, 'configmap', configMap, 'ContainerCreating'), configMap.items);
    return Object.fromEntries(
      (downwardAPI?.items ?? []).map(({ path, fieldRef }) => [
        path,
        Buffer.from(this.#field(pod, fieldRef?.fieldPath ?? '')),
      ]),
    );
  }

  async #data(
    pod: Pod,
    type: 'secret' | 'configmap',
    { name, optional }: { name?: string; optional?: boolean },
    reason: string,
  ): Promise<Data> {
    const all = await this.#cluster.list(type === 'secret' ? Secrets : ConfigMaps);
    const found = all.find(({ metadata }) => metadata.namespace === pod.metadata.namespace && metadata.name === name);
    if (!found && !optional) throw new MissingInput(reason, `${type} "${name}" not found`);
    return Object.fromEntries(
      Object.entries(found?.data ?? {}).map(([key, value]) => [
        key,
        Buffer.from(value, type === 'secret' ? 'base64' : 'utf8'),
      ]),
    );
  }

  #field({ metadata, spec }: Pod, path: string): string {
    const [, map, key] = /^metadata\.(labels|annotations)(?:\['(.+)'\])?$/.exec(path) ?? [];
    if (map === 'labels' || map === 'annotations') {
      const entries = metadata[map] ?? {};
      // Sorted and quoted, without a final newline, as the kubelet writes it.
      return key
        ? (entries[key] ?? '')
        : Object.keys(entries)
            .toSorted()
            .map((name) => `${name}=${JSON.stringify(entries[name])}`)
            .join('\n');
    }
    const fields: Record<string, string | undefined> = {
      'metadata.name': metadata.name,
      'metadata.namespace': metadata.namespace,
      'metadata.uid': metadata.uid,
      'spec.nodeName': spec?.nodeName,
      'status.podIP': this.#ip,
    };
    return fields[path] ?? '';
  }
}

/** Kubernetes' `$(NAME)`: an unknown name stays as it is, and `$$` is one `$`. */
export const expand = (text: string, values: Record<string, string>): string =>
  text.replaceAll(/\$\$|\$\(([^)]+)\)/g, (match, name?: string) =>
    name === undefined ? '$' : (values[name] ?? match),
  );
