// Google's Online Boutique, from a clone of github.com/GoogleCloudPlatform/microservices-demo beside this checkout.
import { existsSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { readDocuments } from '../../lib/client/documents.ts';
import { Deployments, ServiceAccounts, Services } from '../../lib/kube/builtin.ts';
import { scenario } from '../harness/scenario.ts';
import { group, OWN } from '../scenario/service-group/fixtures.ts';

const FILE = process.env.LULLPLANE_BOUTIQUE ?? '../microservices-demo/release/kubernetes-manifests.yaml';
const TYPES = { Deployment: Deployments, Service: Services, ServiceAccount: ServiceAccounts };

const byName = (list: any[] = []) => Object.fromEntries(list.map((item) => [item.name, item]));
const containerOf = ({ env = [], ports: _ports, volumeMounts: _mounts, ...container }: any) => ({
  ...container,
  env: Object.fromEntries(env.map(({ name, value }) => [name, value])),
});

function serviceOf({ metadata: { name }, spec: { replicas, template } }, services) {
  const { containers, initContainers, volumes, securityContext, restartPolicy: _always, ...pod } = template.spec;
  const external = services[`${name}-external`];
  return {
    ...containerOf(containers[0]),
    ...pod,
    name,
    scale: replicas,
    podSecurityContext: securityContext,
    annotations: template.metadata.annotations,
    init: initContainers?.map(containerOf),
    volumes: containers[0].volumeMounts?.map((mount) => ({ ...mount, ...byName(volumes)[mount.name] })),
    ports: services[name]?.spec.ports,
    externalService: external && { type: external.spec.type },
  };
}

/** The group adds variables, and names the main container after its service. */
function comparable(object) {
  const pod = object.spec?.template?.spec;
  for (const container of pod?.containers ?? []) Object.assign(container, { name: 'main', env: byName(container.env) });
  return object;
}

scenario(
  'every field of Online Boutique fits one group, without a podPatch',
  { skip: !existsSync(FILE), cluster: { podPolicy: { serviceAccounts: ['*'] } } },
  async (world) => {
    const published: any[] = readDocuments(readFileSync(FILE, 'utf8'), FILE).map(({ value }) => value);
    const ofKind = (wanted) => published.filter(({ kind }) => kind === wanted);
    const services = Object.fromEntries(ofKind('Service').map((each) => [each.metadata.name, each]));
    const shop = await world.apply(group(ofKind('Deployment').map((each) => serviceOf(each, services))));
    await world.untilPhase(shop, 'Healthy');

    expect(published.length).toBeGreaterThan(30);
    for (const object of published) {
      const live = await world.kube.get(TYPES[object.kind], { namespace: OWN, name: object.metadata.name });
      expect(comparable(live)).toMatchObject(comparable(object));
    }
  },
);
