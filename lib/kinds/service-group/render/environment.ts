import type { V1EnvVar } from '@kubernetes/client-node';
import { byName, type Group, hostOf, type MemberSet, workloadName } from '../group.ts';
import type { Env, Service } from '../schema.ts';
import { variableOrder, withReferencesRenamed } from '../variable-order.ts';

const field = (name: string, fieldPath: string): V1EnvVar => ({
  name,
  valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath } },
});

const POD_VARIABLES = [
  { name: 'IS_K8S', value: 'true' },
  field('POD_IP', 'status.podIP'),
  field('HOST_IP', 'status.hostIP'),
  field('POD_NAME', 'metadata.name'),
  field('POD_UUID', 'metadata.uid'),
];

const prefixOf = ({ name }: Service) => name.toUpperCase().replaceAll('-', '_');

export const variablesOf = (env: Env = {}): V1EnvVar[] =>
  variableOrder(env).names.map((name) => {
    const value = env[name];
    return typeof value === 'string' ? { name, value } : { name, valueFrom: value };
  });

/** The user's come last, so that `$(POD_IP)` in them is expanded, and replace generated ones of the same name. */
export function merged(generated: V1EnvVar[], env: Env = {}): V1EnvVar[] {
  const unique = new Map(generated.map((variable) => [variable.name, variable]));
  return [...[...unique.values()].filter(({ name }) => !Object.hasOwn(env, name)), ...variablesOf(env)];
}

const portVariables = (prefix: string, { ports = [] }: Service): V1EnvVar[] =>
  ports.flatMap(({ port }, index) =>
    [...(index === 0 ? [''] : []), index].map((suffix) => ({ name: `${prefix}_PORT${suffix}`, value: String(port) })),
  );

export function statelessEnvironment(group: Group, service: Service): V1EnvVar[] {
  const { serviceDiscoveryMode, services } = group.spec;
  const host = (of: Service) => hostOf(group.namespace, workloadName(group, of));
  const address = (prefix: string, of: Service) => [
    { name: `${prefix}_HOST`, value: host(of) },
    ...portVariables(prefix, of),
  ];
  const isVisible = ({ name }: Service) =>
    serviceDiscoveryMode === 'GLOBAL' || name === service.name || service.depends?.includes(name);
  const discovery = services
    .filter((other) => other.ports?.length && isVisible(other))
    .toSorted(byName)
    .flatMap((other) => address(prefixOf(other), other));
  const url = service.ports?.[0]
    ? [{ name: 'SELF_URL', value: `http://${host(service)}:${service.ports[0].port}` }]
    : [];
  return merged([...POD_VARIABLES, ...discovery, ...address('SELF', service), ...url], service.env);
}

/** Every member's variables, as `N<ordinal>_<KEY>`, with the placeholders for members' addresses filled in. */
export function statefulEnvironment(group: Group, sets: MemberSet[], { members }: MemberSet): V1EnvVar[] {
  const addresses = new Map<string, string>();
  for (const set of sets) {
    for (const [ordinal, member] of set.members.entries()) {
      addresses.set(`${prefixOf(member)}_HOST`, hostOf(group.namespace, `${set.name}-${ordinal}.${set.name}`));
      if (member.ports?.[0]) addresses.set(`${prefixOf(member)}_PORT`, String(member.ports[0].port));
    }
  }
  const expand = (text: string) =>
    text.replaceAll(/\$\{(\w+)\}/g, (whole, name: string) => addresses.get(name) ?? whole);
  const generated = [...POD_VARIABLES, field('SELF_HOST', 'status.podIP'), ...portVariables('SELF', members[0])];
  const numbered = members.flatMap(({ env = {} }, ordinal) => {
    const numberedName = (name: string) => `N${ordinal}_${name}`;
    const isSibling = (name: string) => Object.hasOwn(env, name) && !generated.some((each) => each.name === name);
    const textOf = (key: string, text: string) =>
      withReferencesRenamed(expand(text), (name) => (name !== key && isSibling(name) ? numberedName(name) : name));
    return Object.entries(env).map(
      ([key, value]) => [numberedName(key), typeof value === 'string' ? textOf(key, value) : value] as const,
    );
  });
  return merged(generated, Object.fromEntries(numbered));
}

export const daemonEnvironment = ({ env }: Service): V1EnvVar[] => merged(POD_VARIABLES, env);
