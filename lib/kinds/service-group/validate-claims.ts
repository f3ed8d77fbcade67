// Changes to a service's claims that Kubernetes cannot make, or that would part it from its data.
import { canonicalJson, parseQuantity, type Problem, when } from '../../kit/index.ts';
import { type Group, hasClaimPerPod } from './group.ts';
import { type Claim, claimsOfService } from './render/volumes.ts';
import type { Service } from './schema.ts';

export const CANNOT_GROW = 'ClaimCannotGrow';

const sizeOf = ({ spec }: Claim) => spec.resources?.requests?.storage ?? '';

function claimProblems(was: Claim, claim: Claim, path: string, mayShrink: boolean): Problem[] {
  const className = ({ stated }: Claim) => stated?.storageClassName;
  return [
    ...when(
      !mayShrink && parseQuantity(sizeOf(claim)) < parseQuantity(sizeOf(was)),
      claim.stated ? `${path}.size` : path,
      `a claim cannot shrink from ${sizeOf(was)} to ${sizeOf(claim)}`,
    ),
    ...when(
      className(was) && className(claim) && className(was) !== className(claim),
      `${path}.storageClassName`,
      `cannot be changed from ${className(was)}`,
    ),
    ...when(
      canonicalJson(was.spec.accessModes?.toSorted()) !== canonicalJson(claim.spec.accessModes?.toSorted()),
      `${path}.accessModes`,
      `cannot be changed from ${was.spec.accessModes?.join(', ')}`,
    ),
  ];
}

function serviceProblems(
  before: Group,
  old: Service,
  after: Group,
  service: Service,
  path: string,
  mayShrink: boolean,
) {
  const [had, has] = [claimsOfService(before, old), claimsOfService(after, service)];
  if (had.length > 0 && has.length > 0 && hasClaimPerPod(before, old) !== hasClaimPerPod(after, service)) {
    const message = `${service.name} would get new, empty claims; add it under another name, and move the data`;
    return [{ path: `${path}.workload`, message }];
  }
  const names = (claims: Claim[]) => claims.map(({ name }) => name).join(', ');
  return [
    ...when(
      old.workload === 'Stateful' && service.workload === 'Stateful' && names(had) !== names(has),
      `${path}.volumes`,
      `the claims of a StatefulSet cannot be changed from [${names(had)}]; under claimRetention: Retain, remove the service and add it again`,
    ),
    ...has.flatMap((claim) => {
      const was = had.find(({ name }) => name === claim.name);
      return was ? claimProblems(was, claim, `${path}.${claim.field}`, mayShrink) : [];
    }),
  ];
}

/** `mayShrink` lets a size be taken back that a claim could not reach. */
export function claimChangeProblems(before: Group, after: Group, mayShrink: boolean): Problem[] {
  return after.spec.services.flatMap((service, index) => {
    const old = before.spec.services.find(({ name }) => name === service.name);
    return old ? serviceProblems(before, old, after, service, `spec.services[${index}]`, mayShrink) : [];
  });
}
