// The members of a StatefulSet share one pod template, and their volumes go by ordinal.
import { canonicalJson, type Problem, when } from '../../kit/index.ts';
import { type Group, setsOf } from './group.ts';
import { claimNames } from './render/volumes.ts';
import type { Service } from './schema.ts';

/** Every other field of a member comes from the set's first. */
const OWN_FIELDS = new Set([
  'name',
  'env',
  'depends',
  'groupId',
  'ingress',
  'scale',
  'workload',
  'meshEnable',
  'trafficSecurity',
  'restartId',
]);

const pathOf = ({ spec }: Group, service: Service) => `spec.services[${spec.services.indexOf(service)}]`;

/** An empty list, like `false`, is what leaving the field out means. */
const textOf = (value: unknown) => (value === false || canonicalJson(value ?? []) === '[]' ? '' : canonicalJson(value));

function replacedValues(group: Group) {
  return setsOf(group).flatMap(({ name, members: [first, ...others] }) =>
    others.flatMap((member) =>
      (Object.keys(member) as (keyof Service)[])
        .filter((field) => !OWN_FIELDS.has(field) && member[field] !== undefined)
        .filter((field) => textOf(member[field]) !== textOf(first[field]))
        .map((field) => ({
          identity: canonicalJson([member.name, field, textOf(member[field]), textOf(first[field])]),
          path: `${pathOf(group, member)}.${field}`,
          message: `differs from that of ${first.name}, whose pod template all of StatefulSet ${name} share; make them equal, or give ${member.name} its own groupId`,
        })),
    ),
  );
}

/** A stated value that the first member's would replace. What is stored already may stay as it is. */
export function templateProblems(group: Group, before: Group | undefined): Problem[] {
  const stored = new Set(before && replacedValues(before).map(({ identity }) => identity));
  return replacedValues(group).flatMap(({ identity, ...problem }) => (stored.has(identity) ? [] : problem));
}

const placesOf = (group: Group) =>
  setsOf(group).flatMap(({ name: set, members }) =>
    members.map((member, ordinal) => ({
      member,
      set,
      pod: `${set}-${ordinal}`,
      claims: claimNames(group, members[0]),
    })),
  );

/** A change that would give a member another's data, or take its own away. */
export function volumeProblems(before: Group, after: Group): Problem[] {
  const old = placesOf(before);
  return placesOf(after).flatMap(({ member, set, pod, claims }) => {
    const path = pathOf(after, member);
    const withData = old.filter((place) => place.claims.length > 0);
    const holder = withData.find((place) => place.pod === pod)?.member.name ?? member.name;
    if (holder !== member.name)
      return { path, message: `${member.name} would become the pod ${pod}, and get the data of ${holder}` };
    const was = withData.find((place) => place.member.name === member.name)?.pod ?? pod;
    if (was !== pod)
      return { path, message: `${member.name} would move from the pod ${was} to ${pod}, and lose its data` };
    const templates = old.find((place) => place.pod === pod && pod === `${set}-0`)?.claims ?? claims;
    return when(
      templates.join() !== claims.join(),
      `${path}.binds`,
      `the claims of StatefulSet ${set} cannot be changed from [${templates.join(', ')}]`,
    );
  });
}
