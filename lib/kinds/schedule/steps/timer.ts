// A Schedule's two EventBridge schedules: the one that wakes it, and the one by which the stack's file applies it.
import {
  CreateScheduleCommand,
  DeleteScheduleCommand,
  GetScheduleCommand,
  ResourceNotFoundException,
  SchedulerClient,
  UpdateScheduleCommand,
} from '@aws-sdk/client-scheduler';
import { keyOf, refOfResource, type Surroundings } from '../../../kit/index.ts';
import type { schedule } from '../definition.ts';
import { DECLARED_ANNOTATION, groupsOf, nameInGroup, STEP, wakeRoleName } from '../names.ts';

type Here = Surroundings<typeof schedule>;

const idOf = ({ cloud, resource }: Here, group: keyof ReturnType<typeof groupsOf>) => ({
  GroupName: groupsOf(cloud.stack)[group],
  Name: nameInGroup(resource.metadata),
});

function ifAbsent(error: unknown): undefined {
  if (error instanceof ResourceNotFoundException) return undefined;
  throw error;
}

/** It only wakes the step, by a role that can do nothing else. */
export async function keepTimer(here: Here, nextRunTime: string | undefined): Promise<void> {
  const { cloud, resource } = here;
  const { expression, timezone } = resource.spec;
  if (nextRunTime === undefined) return removeTimer(here);
  const client = cloud.aws(SchedulerClient);
  const live = await client.send(new GetScheduleCommand(idOf(here, 'timers'))).catch(ifAbsent);
  const Target = {
    Arn: cloud.arn('sqs', `${cloud.stack}-${STEP}`),
    RoleArn: cloud.arn('iam', `role/${wakeRoleName(cloud.stack, cloud.region)}`),
    Input: JSON.stringify({ wake: keyOf(refOfResource(resource)) }),
  };
  const isRight =
    live?.State === 'ENABLED' &&
    live.ScheduleExpression === expression &&
    live.ScheduleExpressionTimezone === timezone &&
    Object.entries(Target).every(([field, value]) => Reflect.get(live.Target ?? {}, field) === value);
  if (isRight) return;
  const wanted = {
    ...idOf(here, 'timers'),
    ScheduleExpression: expression,
    ScheduleExpressionTimezone: timezone,
    // A rate counts from its start.
    ...(expression.startsWith('rate') && { StartDate: new Date(nextRunTime) }),
    FlexibleTimeWindow: { Mode: 'OFF' as const },
    State: 'ENABLED' as const,
    Target,
  };
  await (live ? client.send(new UpdateScheduleCommand(wanted)) : client.send(new CreateScheduleCommand(wanted)));
}

export async function removeTimer(here: Here): Promise<void> {
  const client = here.cloud.aws(SchedulerClient);
  const id = idOf(here, 'timers');
  if (await client.send(new GetScheduleCommand(id)).catch(ifAbsent))
    await client.send(new DeleteScheduleCommand(id)).catch(ifAbsent);
}

/** When its entry in the stack's file was deployed. Nothing for any other Schedule, a copy of one included. */
export async function declaredAt(here: Here): Promise<number | 'withdrawn' | undefined> {
  const id = idOf(here, 'declarations');
  const arn = here.cloud.arn('scheduler', `schedule/${id.GroupName}/${id.Name}`);
  if (here.resource.metadata.annotations?.[DECLARED_ANNOTATION] !== arn) return undefined;
  const live = await here.cloud.aws(SchedulerClient).send(new GetScheduleCommand(id)).catch(ifAbsent);
  return live ? live.CreationDate?.getTime() : 'withdrawn';
}
