import { expect } from 'vitest';
import { DestinationRules } from '../../../lib/kinds/service-group/operator-types.ts';
import { Deployments, Secrets, Services } from '../../../lib/kube/builtin.ts';
import { scenario } from '../../harness/scenario.ts';
import { addPassword, example, group, namesOf, ports, resync, service } from './fixtures.ts';

const namespace = 'project';
const common = { namespace, name: 'web' };
const member = (name, services = [service('web', { ports, meshEnable: true })], metadata = {}) =>
  group(services, { projectNamespace: namespace }, { name, ...metadata });

scenario('a group that arrives while the last one is deleting the shared Service waits its turn', async (world) => {
  const leaving = await world.apply(member('a'));
  await world.untilReady(leaving);
  let meanwhile;
  world.lambdas.interceptors.push(async ({ method, path }) => {
    if (method !== 'DELETE' || !path.endsWith('/services/web')) return undefined;
    const arriving = await world.apply(member('b'));
    await world.drain();
    meanwhile = [(await world.get(arriving)).status.conditions[0].reason, await namesOf(world, Deployments, namespace)];
    return undefined;
  });
  await world.untilGone(await world.tell('delete', leaving));
  expect(meanwhile).toEqual(['WaitingForNamespace', []]);

  const stayed = { ...leaving, name: 'b' };
  await world.untilReady(stayed);
  await world.kube.patch(Services, common, { spec: { type: 'NodePort', selector: { extra: 'x' } } });
  await resync(world, stayed);
  const { type, selector } = (await world.kube.get(Services, common))?.spec ?? {};
  expect([type, selector]).toEqual(['ClusterIP', { app: 'web' }]);

  world.lambdas.calls.length = 0;
  await resync(world, stayed);
  expect(world.kubeWrites()).toEqual([]);
  expect(
    world.lambdas.calls.filter((call) => call.caller === 'sync-service-group' && call.service === 'dynamodb'),
  ).toHaveLength(4);
});

scenario(
  "neither a stranger's Service nor a namesake's objects are taken",
  { namespaces: [namespace] },
  async (world) => {
    const strangers = await world.kube.create(Services, { metadata: common, spec: { ports: [{ port: 1 }] } } as any);
    const shop = await world.apply(member('shop'));
    await world.untilReason(shop, 'Conflict');
    await world.advance(20);
    expect([await namesOf(world, Deployments, namespace), await namesOf(world, DestinationRules, namespace)]).toEqual([
      [],
      [],
    ]);

    await world.untilReady(await world.apply(member('shop', [service('api')])));
    // Intake refuses a new namesake with a service of the same name, so it gets that later.
    const namesake = await world.apply(member('shop', [service('x', { scale: 0 })], { namespace: 'other' }));
    await world.apply(member('shop', [service('api')], { namespace: 'other' }));
    await world.untilReason(namesake, 'Conflict');
    expect((await world.command({ action: 'logs', ...namesake })).problems[0].message).toContain('has no pods');
    await world.untilGone(await world.tell('delete', namesake));
    expect(await namesOf(world, Deployments, namespace)).toEqual(['api-shop']);
    expect((await world.kube.list(Services, { namespace })).map(({ metadata }) => metadata.resourceVersion)).toEqual([
      strangers.metadata.resourceVersion,
    ]);
  },
);

scenario('a preview lists what would be made, and changes nothing', async (world) => {
  const { answer } = await world.command({
    action: 'apply',
    preview: true,
    manifest: group([service('web', { ports })]),
  });
  expect(answer.objects.map(({ action, kind }) => `${action} ${kind}`)).toEqual([
    'create Namespace',
    'create Service',
    'create Deployment',
  ]);
  expect(await namesOf(world, Deployments, undefined)).toEqual([]);
});

scenario('a preview shows what would become of a shared Service', { namespaces: [namespace] }, async (world) => {
  const preview = async (command) =>
    (await world.command({ ...command, preview: true })).answer.objects.filter(
      ({ kind, name }) => kind === 'Service' && name === 'web',
    );
  const onPort = (name, port) => member(name, [service('web', { ports: [{ port }] })]);
  const applying = (name, port) => preview({ action: 'apply', manifest: onPort(name, port) });
  const strangers = await world.kube.create(Services, { metadata: common, spec: { ports: [{ port: 1 }] } } as any);
  expect(await applying('a', 80)).toMatchObject([{ action: 'conflict' }]);
  await world.kube.delete(Services, strangers.metadata);
  expect(await applying('a', 80)).toMatchObject([{ action: 'create' }]);

  const older = await world.apply(onPort('a', 80));
  await world.untilReady(older);
  expect([await applying('a', 80), await applying('b', 81)]).toEqual([[], []]);
  expect((await applying('a', 81))[0].fields).toContainEqual({ path: 'spec.ports[0].port', from: 80, to: 81 });
  expect(await preview({ action: 'delete', ...older })).toMatchObject([{ action: 'delete' }]);

  await world.untilReady(await world.apply(onPort('b', 80)));
  expect(await preview({ action: 'delete', ...older })).toEqual([]);
  expect((await world.kube.get(Services, common))?.spec?.ports).toMatchObject([{ port: 80 }]);
});

scenario("a preview hides a Secret's values, and says that the namespace goes", async (world) => {
  await addPassword(world);
  const shop = await world.apply(example()[0]);
  await world.untilPhase(shop, 'Healthy');
  await world.kube.apply(Secrets, {
    metadata: { namespace: 'default', name: 'shop-store' },
    stringData: { password: 'rotated' },
  });
  const { answer } = await world.command({ action: 'apply', preview: true, manifest: example()[0] });
  expect(answer.objects).toMatchObject([
    { kind: 'Secret', fields: [{ path: 'data.password', from: '(hidden)', to: '(hidden)' }] },
  ]);

  const { objects } = (await world.command({ action: 'delete', preview: true, ...shop })).answer;
  expect(objects.filter(({ kind }) => kind === 'Namespace')).toMatchObject([{ action: 'delete' }]);
});
