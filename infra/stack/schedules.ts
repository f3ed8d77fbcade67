// The `schedules` file. Each entry becomes an EventBridge schedule that applies a Schedule, and so is its author.
import { readFileSync } from 'node:fs';
import { formatProblem, type Problem } from '../../lib/api/problems.ts';
import { readDocuments } from '../../lib/client/documents.ts';
import { readScheduleEntry, type ScheduleEntry } from '../../lib/client/schedule-file.ts';
import { schedule } from '../../lib/kinds/schedule/definition.ts';
import { DECLARED_ANNOTATION, groupsOf, nameInGroup, STEP } from '../../lib/kinds/schedule/names.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import { checkManifest } from '../../lib/kit/manifest.ts';
import { arnOf, type CfnResource, type CfnResources, logicalId, SCHEDULED_TIME, STACK, sub } from './names.ts';

/** EventBridge Scheduler replaces this in a target's input. */
export const SCHEDULE_ARN = '<aws.scheduler.schedule-arn>';

const GROUPS = groupsOf(STACK);

export const hasSchedules = ({ kinds }: { kinds: readonly KindDefinition[] }): boolean =>
  kinds.some(({ steps }) => STEP in steps);

export const scheduleGroups: CfnResources = {
  TimerGroup: { Type: 'AWS::Scheduler::ScheduleGroup', Properties: { Name: sub(GROUPS.timers) } },
  DeclarationGroup: { Type: 'AWS::Scheduler::ScheduleGroup', Properties: { Name: sub(GROUPS.declarations) } },
};

/** A mistake fails the deployment, not the night's run. */
export function scheduleResources(kinds: readonly KindDefinition[], file: string): CfnResources {
  if (!hasSchedules({ kinds }))
    throw new Error(`${file} needs the kind Schedule; add "schedule" to the config's kinds`);
  const resources: CfnResources = {};
  for (const document of readDocuments(readFileSync(file), file)) {
    const { value: entry, problems = [] } = readScheduleEntry(document);
    if (entry) problems.push(...problemsOf(entry, kinds));
    const id = logicalId(entry?.value.metadata.name ?? '', 'Schedule');
    if (id in resources) problems.push({ path: 'name', message: 'is used by an earlier schedule' });
    if (!entry || problems.length > 0)
      throw new Error(
        problems.map((problem) => `${(entry ?? document).locate(problem.path)}: ${formatProblem(problem)}`).join('\n'),
      );
    resources[id] = declarationOf(entry);
  }
  return resources;
}

function problemsOf({ value }: ScheduleEntry, kinds: readonly KindDefinition[]): Problem[] {
  const kind: KindDefinition = schedule;
  const manifest = checkManifest(kind, value);
  return manifest.problems ?? kind.validate?.(manifest.value, { kinds }) ?? [];
}

/** A rate fires at once. It repeats because the Cluster may be registered only after the deployment. */
function declarationOf({ value, roleArn }: ScheduleEntry): CfnResource {
  const { cluster, ...metadata } = value.metadata;
  const Name = nameInGroup(value.metadata);
  // With the role in it, a change of role is a change of the manifest, and so of its author.
  const annotations = { [DECLARED_ANNOTATION]: SCHEDULE_ARN, 'lullplane.io/declared-role': roleArn };
  const command = {
    id: `${Name}-${SCHEDULED_TIME}`,
    action: 'apply',
    cluster,
    manifest: { ...value, metadata: { ...metadata, annotations } },
  };
  return {
    Type: 'AWS::Scheduler::Schedule',
    // Until then, intake would not know the kind.
    DependsOn: ['DeclarationGroup', 'TimerGroup', 'IntakeLambdaFunction', logicalId(STEP, 'Queue')],
    Properties: {
      Name,
      GroupName: sub(GROUPS.declarations),
      ScheduleExpression: 'rate(5 minutes)',
      FlexibleTimeWindow: { Mode: 'OFF' },
      Target: {
        Arn: arnOf('CommandsFifoQueue'),
        RoleArn: roleArn ?? arnOf('SchedulerRole'),
        Input: JSON.stringify(command),
        SqsParameters: { MessageGroupId: `schedule/${Name}` },
      },
    },
  };
}
