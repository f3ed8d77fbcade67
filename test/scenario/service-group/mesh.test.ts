import { expect } from 'vitest';
import { PeerAuthentications } from '../../../lib/kinds/service-group/operator-types.ts';
import { Deployments, Namespaces } from '../../../lib/kube/builtin.ts';
import { kubeError } from '../../harness/gateway.ts';
import { scenario } from '../../harness/scenario.ts';
import { group, messageOf, namesOf, ports, resync, service } from './fixtures.ts';

const namespace = 'project';
const meshed = (name, mode, fields = {}) =>
  group(
    [service('web', { ports, meshEnable: true, trafficSecurity: { mode }, ...fields })],
    { projectNamespace: namespace },
    { name },
  );
const SOON = { seconds: 60 };

scenario('a shared Service has mutual TLS, or the group that asks for it stalls', async (world) => {
  const secure = await world.apply(meshed('a', 'https'));
  await world.untilReady(secure, SOON);
  const newcomer = await world.untilReason(await world.apply(meshed('b', 'http')), 'Conflict', SOON);
  expect(messageOf(newcomer)).toContain('shared with the group default/a, which asks for mutual TLS');
  expect([await namesOf(world, Deployments, namespace), await namesOf(world, PeerAuthentications, namespace)]).toEqual([
    ['web-a'],
    ['web', 'web-a'],
  ]);

  await world.untilReady(await world.apply(meshed('b', 'https')), SOON);
  await world.untilReady(await world.apply(meshed('b', 'http')), SOON);
  await world.tell('reconcile', secure);
  await world.untilReason(secure, 'MutualTlsUnavailable', SOON);
  await world.apply(meshed('a', 'http'));
  await resync(world, secure);
});

scenario('a group that asks for mutual TLS stalls without Istio, and without its sidecar', async (world) => {
  const withoutIstio = ({ path }) => (path.includes('.istio.io') ? kubeError(404, 'not found') : undefined);
  world.lambdas.interceptors.push(withoutIstio);
  const shop = await world.apply(meshed('shop', 'https'));
  await world.untilReason(shop, 'MutualTlsUnavailable', SOON);
  expect(await namesOf(world, Deployments, namespace)).toEqual([]);

  // What runs in plain text already can still be scaled.
  await world.untilReady(await world.apply(meshed('shop', 'http')), SOON);
  await world.untilReason(await world.apply(meshed('shop', 'https', { scale: 2 })), 'MutualTlsUnavailable', SOON);
  expect(await world.kube.list(Deployments, { namespace })).toMatchObject([{ spec: { replicas: 2 } }]);

  await world.kube.patch(Namespaces, { name: namespace }, { metadata: { labels: { 'istio-injection': 'disabled' } } });
  world.lambdas.interceptors.pop();
  expect((await world.untilReason(shop, 'SidecarMissing', { seconds: 120 })).status.phase).toBe('Failed');
});

scenario('serviceMesh leaves a namespace on its revision of Istio', async (world) => {
  await world.kube.create(Namespaces, { metadata: { name: 'canary', labels: { 'istio.io/rev': '1-24' } } } as any);
  await world.untilReady(await world.apply(group([service('web')], { projectNamespace: 'canary', serviceMesh: true })));
  expect((await world.kube.get(Namespaces, { name: 'canary' }))?.metadata.labels).not.toHaveProperty('istio-injection');
});
