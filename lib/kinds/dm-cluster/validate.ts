import semver from 'semver';
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { type Manifest, parseQuantity, type Problem, type Reach, when } from '../../kit/index.ts';
import { type Component, COMPONENTS, deleteSlotsKey, FIELD, MASTER, setName, subDirectory } from './names.ts';
import type { Spec } from './schema.ts';
import type { DmCluster } from './status.ts';

/** A pod's controller-revision-hash label is its StatefulSet's name and 11 characters, and holds 63. */
const MAX_NAME_LENGTH = 63 - 11 - setName('', MASTER).length;
const EXTERNAL_DNS = 'external-dns.alpha.kubernetes.io/hostname';

export function validate(manifest: Manifest<Spec>, previous?: DmCluster): Problem[] {
  const { name } = manifest.metadata;
  return [
    ...when(
      name.length > MAX_NAME_LENGTH,
      'metadata.name',
      `must be at most ${MAX_NAME_LENGTH} characters, or Kubernetes cannot create its pods`,
    ),
    ...when(
      !/^[a-z][^.]*$/.test(name),
      'metadata.name',
      'must start with a letter and have no dots, as it names Services',
    ),
    ...openApiProblems(manifest.spec),
    ...COMPONENTS.flatMap((component) => componentProblems(manifest, component)),
    ...(previous && !previous.metadata.deletionTimestamp ? changeProblems(manifest.spec, previous) : []),
  ];
}

function openApiProblems({ openAPI, master, version: shared }: Spec): Problem[] {
  const version = master.version || shared || '';
  const isOld = /^v?\d+\.\d/.test(version) && semver.lt(semver.coerce(version) ?? '6.5.0', '6.5.0');
  return when(openAPI && isOld, 'spec.openAPI', `needs DM v6.5 or later, and the masters' version is ${version}`);
}

/** The ordinals that the annotation asks to skip; nothing if it is malformed. */
export function deleteSlots({ metadata }: Manifest, component: Component): number[] | undefined {
  try {
    return z.array(z.int32().min(0)).parse(JSON.parse(metadata.annotations?.[deleteSlotsKey(component)] ?? '[]'));
  } catch {
    return undefined;
  }
}

function componentProblems(manifest: Manifest<Spec>, component: Component): Problem[] {
  const path = `spec.${FIELD[component]}`;
  const { requests = {}, limits = {}, additionalVolumes = [] } = manifest.spec[FIELD[component]] ?? {};
  const taken = ['annotations', 'config', 'startup-script', component, `${component}-tls`];
  return [
    ...when(
      !deleteSlots(manifest, component),
      toDotPath(['metadata', 'annotations', deleteSlotsKey(component)]),
      'must be a JSON list of ordinals, such as [1]',
    ),
    ...Object.entries(requests).flatMap(([resource, amount]) =>
      when(
        resource !== 'storage' && parseQuantity(amount) > parseQuantity(limits[resource] ?? amount),
        `${path}.requests.${resource}`,
        `must not exceed its limit, ${limits[resource]}`,
      ),
    ),
    ...additionalVolumes.flatMap(({ name }, index) =>
      when(
        taken.includes(name) || additionalVolumes.findIndex((other) => other.name === name) < index,
        `${path}.additionalVolumes[${index}].name`,
        `the pod already has a volume named ${name}`,
      ),
    ),
  ];
}

function changeProblems(spec: Spec, previous: DmCluster): Problem[] {
  const directory = ({ master }: Spec) => subDirectory(master.dataSubDir);
  return [
    ...when(
      directory(spec) !== directory(previous.spec),
      'spec.master.dataSubDir',
      'cannot change: the masters would no longer find their data',
    ),
    ...when(
      previous.status.bootstrapped && !spec.tlsCluster?.enabled !== !previous.spec.tlsCluster?.enabled,
      'spec.tlsCluster.enabled',
      "cannot change once the cluster has formed: the members keep each other's URLs, scheme included",
    ),
  ];
}

/** Every field that could reach a pod, each under its own path. */
export function reach({ spec }: Manifest<Spec>): Reach {
  const { master, worker = {}, discovery: _discovery, ...shared } = spec;
  const levels = { spec: shared, 'spec.master': master, 'spec.worker': worker };
  const inPod = (field: string) => (field === 'podSecurityContext' ? 'securityContext' : field);
  const names = master.service?.annotations?.[EXTERNAL_DNS]?.split(',').map((host) => host.trim()) ?? [];
  const path = toDotPath(['spec', 'master', 'service', 'annotations', EXTERNAL_DNS]);
  return {
    hosts: names.filter(Boolean).map((host) => ({ path, value: host.toLowerCase().replace(/\.$/, '') })),
    pods: Object.entries(levels).flatMap(([level, fields]) =>
      Object.entries(fields)
        .filter(([field]) => field !== 'config')
        .map(([field, value]) => ({ path: `${level}.${field}`, value: { [inPod(field)]: value as unknown } })),
    ),
  };
}
