import type { V1ConfigMap } from '@kubernetes/client-node';
import { hashOf, type Rendered } from '../../../kit/index.ts';
import { isSameConfig, renderConfig } from '../config.ts';
import { componentLabels, setName, tlsDirectory } from '../names.ts';
import { inherited, type Part, servesOpenApi } from './pod-template.ts';
import { renderStartScript } from './start-script.ts';

export type ConfigMap = Rendered<V1ConfigMap>;

/** The map that the pods use now. `config` is absent if someone has deleted it. */
export interface Mounted {
  name: string;
  config?: string;
}

/**
 * The map that the pods should use, followed by the one that they still do. The start script is always rewritten in
 * place: it matters only at the next start, so neither adoption nor a new release restarts a pod for its sake.
 */
export function renderConfigMaps(part: Part, mounted?: Mounted): [ConfigMap, ...ConfigMap[]] {
  const { cluster, namespace, component, spec, own } = part;
  const directory = tlsDirectory(component);
  const tls = {
    'ssl-ca': `${directory}/ca.crt`,
    'ssl-cert': `${directory}/tls.crt`,
    'ssl-key': `${directory}/tls.key`,
  };
  const config = renderConfig(own.config ?? {}, {
    ...(spec.tlsCluster?.enabled && tls),
    ...(servesOpenApi(part) && { openapi: true }),
  });
  const map = (name: string, text: string): ConfigMap => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, namespace, labels: componentLabels(cluster, component) },
    data: { 'config-file': text, 'startup-script': renderStartScript(cluster, spec, component) },
  });

  const plain = setName(cluster, component);
  if (inherited(part, 'configUpdateStrategy') !== 'RollingUpdate') return [map(mounted?.name ?? plain, config)];
  const hashed = `${plain}-${hashOf(config, 7)}`;
  if (!mounted) return [map(hashed, config)];
  if (mounted.config === undefined || isSameConfig(mounted.config, config)) return [map(mounted.name, config)];
  // After an edit in place, the mounted map may bear the name of a config that it no longer holds.
  const name = hashed === mounted.name ? `${plain}-${hashOf([config, hashed], 7)}` : hashed;
  return [map(name, config), map(mounted.name, mounted.config)];
}
