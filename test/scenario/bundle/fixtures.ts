import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { awaitServed, Crds, schemalessCrd } from '../../../infra/sandbox/cluster/crds.ts';
import { putFiles } from '../../../infra/sandbox/stand-ins/import/seed.ts';
import { conditionOf } from '../../../lib/api/resource.ts';
import { Jobs } from '../../../lib/kube/builtin.ts';
import { objectType } from '../../../lib/kube/types.ts';

export const rbac = (kind) => `${kind}.rbac.authorization.k8s.io`;
export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';
const ALLOW = [
  ...'ConfigMap Secret Service Namespace PersistentVolume PersistentVolumeClaim Deployment.apps Job.batch'.split(' '),
  ...['Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding'].map(rbac),
  CRD,
  'Ingress.networking.k8s.io',
  'Widget.bundle.test',
];
export const settings = { Bundle: { allow: ALLOW, store: 's3://bundles/prod' } };
/** A Cluster on which anyone may deliver anything. */
export const open = { cluster: { settings, access: [{ objectTypes: ['*'] }] } };

export const APP = { kind: 'Bundle', name: 'app' };
export const bundleOf = (spec, metadata = {}): any => ({
  kind: 'Bundle',
  metadata: { name: 'app', ...metadata },
  spec: Array.isArray(spec) ? { objects: spec } : spec,
});

export const objectOf = (apiVersion, kind, name, content = {}): any => ({
  apiVersion,
  kind,
  metadata: { name },
  ...content,
});
export const withMetadata = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });
export const inNamespace = (namespace, object) => withMetadata(object, { namespace });
export const prunable = (object, value = 'true') =>
  withMetadata(object, { annotations: { 'lullplane.io/prune': value } });

export const map = (name, text = 'hello') => objectOf('v1', 'ConfigMap', name, { data: { text } });
export const namespace = (name) => objectOf('v1', 'Namespace', name);
export const claim = (name) =>
  objectOf('v1', 'PersistentVolumeClaim', name, {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  });
export const service = (name) =>
  objectOf('v1', 'Service', name, { spec: { selector: { app: name }, ports: [{ port: 80 }] } });
export const deployment = (name, image = 'web:1', pod = {}) =>
  objectOf('apps/v1', 'Deployment', name, {
    spec: {
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: { containers: [{ name, image }], ...pod } },
    },
  });
export const job = (name, image = 'migrate:1', spec = {}) =>
  objectOf('batch/v1', 'Job', name, {
    spec: { backoffLimit: 0, template: { spec: { restartPolicy: 'Never', containers: [{ name, image }] } }, ...spec },
  });
export const widgets = schemalessCrd('bundle.test', ['v1'], 'Widget');
export const widget = (name, spec = {}) => objectOf('bundle.test/v1', 'Widget', name, { spec });

export const typeOf = ({ apiVersion, kind }) => objectType<any>(apiVersion, kind);
const isClusterWide = ({ kind }) => /^(Namespace|Cluster.*|CustomResourceDefinition)$/.test(kind);
export const liveOf = (world, object) =>
  world.kube.get(typeOf(object), { ...(!isClusterWide(object) && { namespace: 'default' }), ...object.metadata });

/** The names of those that exist. */
export async function present(world, objects) {
  await world.settle();
  const lives = await Promise.all(objects.map((object) => liveOf(world, object)));
  return lives.flatMap((live) => live?.metadata.name ?? []);
}

export const deliver = async (world, ...args: Parameters<typeof bundleOf>) =>
  world.untilReady(await world.apply(bundleOf(...args)));
export const messageOf = ({ status }) => conditionOf(status, 'Ready')?.message;
export const refusalOf = ({ problems = [] }) => problems.map(({ message }) => message).join('; ');
export const previewOf = async (world, manifest) =>
  (await world.command({ action: 'apply', preview: true, manifest })).answer.objects
    .map(({ action, kind, name }) => `${action} ${kind} ${name}`)
    .toSorted();

/** Puts a file into a namespace's folder, and returns the spec that names it. */
export async function upload(world, content, folder = 'default') {
  const text = typeof content === 'string' ? content : JSON.stringify(content);
  const hash = createHash('sha256').update(text).digest('hex');
  const key = `prod/${folder}/${hash}.bundle.json`;
  await putFiles(world.aws, 'bundles', '', { [key]: text });
  return { source: { uri: `s3://bundles/${key}`, digest: `sha256:${hash}` } };
}

/** The harness keeps CRDs from one scenario to the next. */
export async function withoutCrds({ kube }, crds = [widgets]) {
  const remove = async (crd) => {
    const live = await kube.get(Crds, crd.metadata);
    if (live) await kube.delete(Crds, live.metadata);
    while (await kube.get(Crds, crd.metadata)) await sleep(20);
    await awaitServed(kube, crd, false);
  };
  const removeAll = async () => {
    await Promise.all(crds.map(remove));
  };
  onTestFinished(removeAll);
  await removeAll();
}

/** The uid of every Job that is applied from now on. */
export function runsOf(world) {
  const uids = new Set();
  world.lambdas.interceptors.push(async ({ path, writes }, forward) => {
    if (!writes || !path.includes('/jobs/')) return undefined;
    const answer = await forward();
    for (const { metadata } of await world.kube.list(Jobs)) uids.add(metadata.uid);
    return answer;
  });
  return uids;
}
