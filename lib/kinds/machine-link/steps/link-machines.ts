import { CreateTagsCommand } from '@aws-sdk/client-ec2';
import pMap from 'p-map';
import {
  ClusterPaused,
  ClusterUnreachable,
  defineStep,
  hasStatus,
  plural,
  ready,
  reconciling,
  type Report,
  stalled,
  type StepContext,
} from '../../../kit/index.ts';
import { machineLink } from '../definition.ts';
import { findDrift } from '../findings.ts';
import { LINKED } from '../inventory.ts';
import { IGNORED_AFTER_SECONDS, type LinkStep } from '../link-plan.ts';
import { findingText, newsOf } from '../news.ts';
import { type Ec2, Machines } from './observe.ts';
import { scan } from './scan.ts';

type Context = StepContext<typeof machineLink>;

const SHOWN = 100;
/** Tagging shares its rate limit with Karpenter's launches. */
const WRITERS = 5;
const POLL_SECONDS = { afterWrite: 2, waiting: 15, untold: 30 };
/** Longer than the wait for a Machine, which ends with a reason of its own. */
const PATIENCE_SECONDS = IGNORED_AFTER_SECONDS + 300;
const STOP_WRITING_MS = 20_000;

export const linkMachines = defineStep(machineLink, 'link-machines', async (context) => {
  const { resource, now } = context;
  const { spec } = resource;
  // Machines and tags stay: removing either would get instances terminated.
  if (resource.metadata.deletionTimestamp) return { forget: true };

  const { installed, ec2, inventory, matches, ignored, planned } = await scan(context);
  const findings = findDrift(inventory, matches, spec, now);
  const { steps, errors } = await takeSteps(context, ec2, ignored ? planned.map(withoutNewMachine) : planned);

  const { news, told, hasMore } = newsOf(findings, resource.status);
  for (const finding of news) context.record(finding.type, findingText(finding));

  const midway = steps.filter((step) => step.do !== 'skip');
  const counts = {
    instances: inventory.instances.length,
    nodes: inventory.nodes.length,
    claims: inventory.claims.length,
    linked: inventory.claims.filter(({ linkedTo }) => linkedTo).length,
    findings: findings.length,
  };
  const summary = `${plural(counts.instances, 'instance')}, ${counts.linked} linked, ${plural(counts.findings, 'finding')}`;
  const report: Report<typeof machineLink> = {
    phase: midway.length > 0 ? 'Linking' : 'Scanned',
    health:
      midway.length > 0
        ? reconciling('Linking', `linking ${plural(midway.length, 'instance')}`, PATIENCE_SECONDS)
        : ready('Scanned', summary),
    status: {
      karpenterApi: `karpenter.sh/${installed.version}`,
      counts,
      told,
      findings: findings.slice(0, SHOWN),
      skipped: steps
        .flatMap((step) => (step.do === 'skip' ? [{ instanceId: step.instanceId, reason: step.reason }] : []))
        .slice(0, SHOWN),
    },
    conditions: [
      findings.length === 0
        ? { type: 'InSync', status: 'True', reason: 'NoDrift', message: 'EC2, Nodes and claims agree' }
        : { type: 'InSync', status: 'False', reason: 'DriftFound', message: plural(findings.length, 'finding') },
      installed.hasMachines
        ? { type: 'LinkSupported', status: 'True', reason: 'MachinesServed', message: '' }
        : {
            type: 'LinkSupported',
            status: 'False',
            reason: 'NoAdoptionInThisVersion',
            message: 'only Karpenter v0.28 to v0.32 can adopt an instance',
          },
    ],
  };
  if (errors.length > 0)
    return {
      ...report,
      error: errors.find((error) => error instanceof ClusterUnreachable || error instanceof ClusterPaused) ?? errors[0],
    };
  if (ignored) {
    const message = `Karpenter has not taken up Machine ${ignored.name} in ${IGNORED_AFTER_SECONDS / 60} minutes; check that v0.28 to v0.32 is running`;
    return { ...report, health: stalled('MachineIgnored', message), next: spec.intervalSeconds };
  }
  if (midway.length === 0) return { ...report, next: hasMore ? POLL_SECONDS.untold : spec.intervalSeconds };
  return {
    ...report,
    next: midway.some((step) => step.do !== 'wait') ? POLL_SECONDS.afterWrite : POLL_SECONDS.waiting,
  };
});

const withoutNewMachine = (step: LinkStep): LinkStep =>
  step.do === 'create' ? { instanceId: step.instanceId, do: 'wait' } : step;

const machinesCreated = (instanceIds: string[]) =>
  [
    'MachinesCreated',
    `created ${plural(instanceIds.length, 'Machine')}, for ${instanceIds.toSorted().join(', ')}`,
  ] as const;

/** One instance's failure stops no other. Returns the steps as they turned out. */
async function takeSteps(
  context: Context,
  ec2: Ec2,
  planned: LinkStep[],
): Promise<{ steps: LinkStep[]; errors: unknown[] }> {
  const errors: unknown[] = [];
  const created: string[] = [];
  const take = async (step: LinkStep): Promise<LinkStep> => {
    const { instanceId } = step;
    if (context.remainingMs() < STOP_WRITING_MS) return step;
    try {
      if (step.do === 'tag')
        await ec2.send(
          new CreateTagsCommand({
            Resources: [instanceId],
            Tags: Object.entries(step.tags).map(([Key, Value]) => ({ Key, Value })),
          }),
        );
      if (step.do !== 'create') return step;
      const made = await createMachine(context, step.machine);
      if (made === 'created') created.push(instanceId);
      if (made === 'conflict') return { instanceId, do: 'skip', reason: 'Conflict' };
    } catch (error) {
      if (!(error instanceof Error && error.name === 'InvalidInstanceID.NotFound')) errors.push(error);
    }
    return step;
  };
  const intended = planned.flatMap((step) => (step.do === 'create' ? step.instanceId : []));
  if (intended.length > 0) await context.announce(...machinesCreated(intended));
  const steps = await pMap(planned, take, { concurrency: WRITERS });
  if (created.length > 0) {
    context.count('MachinesLinked', created.length);
    context.record(...machinesCreated(created));
  }
  return { steps, errors };
}

async function createMachine(
  { kube }: Context,
  machine: Extract<LinkStep, { do: 'create' }>['machine'],
): Promise<'created' | 'existed' | 'conflict'> {
  try {
    await kube.create(Machines, machine);
    return 'created';
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    const existing = await kube.get(Machines, machine.metadata);
    return !existing || existing.metadata.annotations?.[LINKED] === machine.metadata.annotations[LINKED]
      ? 'existed'
      : 'conflict';
  }
}
