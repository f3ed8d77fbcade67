import {
  Jobs,
  type KubeObject,
  NetworkPolicies,
  type ObjectType,
  PersistentVolumeClaims,
  Secrets,
  Services,
} from '../../kit/index.ts';
import { credentialFiles, type Credentials } from './credentials.ts';
import { cpusOf, labelsOf, renderPodTemplate, selectorOf } from './pod.ts';
import type { Settings } from './schema.ts';
import type { Selection } from './selection.ts';
import { sourceOf } from './source.ts';
import type { Import, Plan } from './status.ts';
import { PORT, renderToml, TOML_KEY } from './toml.ts';

/** In the order of creation: the policy is in place before the pod opens its unauthenticated port. */
export const OWN_TYPES: ObjectType<unknown>[] = [PersistentVolumeClaims, Secrets, NetworkPolicies, Jobs, Services];

export interface Inputs {
  credentials: Credentials;
  password?: string;
  selection: Selection;
}

export function renderObjects(
  resource: Import,
  settings: Settings,
  plan: Plan,
  { credentials, password, selection }: Inputs,
): { type: ObjectType<unknown>; object: KubeObject }[] {
  const {
    metadata: { name, namespace },
    spec,
    status,
  } = resource;
  const given = sourceOf(spec, settings);
  const source = { ...given, region: status.precheck?.region ?? given.region };
  const mounted = credentialFiles(credentials, source, plan.version);
  const files: [key: string, content: string][] = [
    [TOML_KEY, renderToml({ spec, plan, source, selection, password, cpus: cpusOf(spec, settings, plan) })],
    ...Object.entries(mounted?.files ?? {}).map(([key, { content }]): [string, string] => [key, content]),
  ];
  const from = settings.allowIngressFrom;
  const of = (type: ObjectType<unknown>, content: object) => ({
    type,
    object: {
      apiVersion: type.apiVersion,
      kind: type.kind,
      metadata: { name, namespace, labels: labelsOf(resource) },
      ...content,
    },
  });

  const claim = of(PersistentVolumeClaims, {
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: spec.storageClassName ?? settings.storageClassName,
      resources: { requests: { storage: plan.storage } },
    },
  });
  return [
    ...(plan.sortVolume === 'claim' ? [claim] : []),
    of(Secrets, {
      immutable: true,
      data: Object.fromEntries(files.map(([key, content]) => [key, Buffer.from(content).toString('base64')])),
    }),
    of(NetworkPolicies, {
      spec: {
        podSelector: { matchLabels: selectorOf(resource) },
        policyTypes: ['Ingress'],
        // A rule with an empty `from` would admit everyone.
        ingress: from.length > 0 ? [{ from, ports: [{ protocol: 'TCP', port: PORT }] }] : [],
      },
    }),
    of(Jobs, { spec: { backoffLimit: 0, template: renderPodTemplate(resource, settings, plan, mounted) } }),
    of(Services, { spec: { selector: selectorOf(resource), ports: [{ name: 'http', port: PORT, targetPort: PORT }] } }),
  ];
}
