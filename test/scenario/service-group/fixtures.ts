import { readFileSync } from 'node:fs';
import { readDocuments } from '../../../lib/client/documents.ts';
import { Namespaces, Pods, Secrets } from '../../../lib/kube/builtin.ts';
import { patchAs } from '../../harness/patch-as.ts';

export const OWN = 'services--shop';
export const ports = [{ port: 80 }];

export const binds = [{ hostPath: 'data', containerPath: '/data' }];

export const service = (name, fields = {}) => ({
  name,
  image: `${name}:1`,
  resources: { cpu: 0.5, mem: 512 },
  ...fields,
});

export const group = (services, spec = {}, metadata = {}) => ({
  apiVersion: 'lullplane.io/v1',
  kind: 'ServiceGroup',
  metadata: { name: 'shop', ...metadata },
  spec: { services, ...spec },
});

export const example = (): any[] =>
  readDocuments(readFileSync('examples/manifests/service-group.yaml', 'utf8'), 'example').map(({ value }) => value);

export const addPassword = (world) =>
  world.kube.apply(Secrets, {
    metadata: { namespace: 'default', name: 'shop-store' },
    stringData: { password: 'hunter2', other: 'x' },
  });

export const namesOf = async (world, type, namespace) =>
  (await world.kube.list(type, { namespace })).map(({ metadata }) => metadata.name);

export const podsOf = async (world, app) =>
  (await world.kube.list(Pods, { labelSelector: `app=${app}` })).map(({ metadata }) => metadata.uid);

/** A preview's changes to these kinds, as `action name`. */
export async function previewed(world, command, ...kinds) {
  const { answer } = await world.command({ ...command, preview: true });
  return answer.objects.filter(({ kind }) => kinds.includes(kind)).map(({ action, name }) => `${action} ${name}`);
}

export const messageOf = ({ status }) => status.conditions[0].message;

export async function resync(world, target) {
  await world.tell('reconcile', target);
  await world.advance(1);
  return world.untilReady(target);
}

export const RESTRICTED = { 'pod-security.kubernetes.io/enforce': 'restricted' };

/** The example application, as `store` in the namespace `prod`, with its password in the Secret `db`. */
export function application(): any {
  const text = readFileSync('examples/manifests/service-group-application.yaml', 'utf8');
  const { spec } = readDocuments(text.replaceAll('name: shop-store', 'name: db'), 'example')[0].value as any;
  return group(spec.services, { ...spec, projectNamespace: 'prod' }, { name: 'store', namespace: 'prod' });
}

export const setSecret = (world, name, stringData, namespace = 'prod') =>
  world.kube.apply(Secrets, { metadata: { namespace, name }, stringData });

export async function addProd(world) {
  await world.kube.create(Namespaces, { metadata: { name: 'prod', labels: RESTRICTED } });
  await setSecret(world, 'db', { password: 'first-hunter2' });
  await setSecret(world, 'api', { TOKEN: 't' });
}

/** Changes some services, and names no other. */
export async function change(world, target, ...services) {
  const outcome = await world.command({ action: 'patch', ...target, strategic: true, patch: { spec: { services } } });
  if (outcome.result === 'Rejected') throw new Error(JSON.stringify(outcome.problems));
  return target;
}

/** As an autoscaler does it. */
export const autoscale = (world, path, replicas) =>
  patchAs(world, 'autoscaler', `/apis/apps/v1/namespaces/${path}/scale`, { spec: { replicas } });
