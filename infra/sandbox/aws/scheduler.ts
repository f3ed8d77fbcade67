// The emulator stores EventBridge Scheduler's schedules, but fires none. This fires those that send to a queue.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CreateScheduleCommand,
  CreateScheduleGroupCommand,
  GetScheduleCommand,
  type GetScheduleOutput,
  ListScheduleGroupsCommand,
  paginateListSchedules,
  SchedulerClient,
  type ScheduleSummary,
} from '@aws-sdk/client-scheduler';
import { timestamp } from '../../../lib/api/values.ts';
import { groupsOf } from '../../../lib/kinds/schedule/names.ts';
import { SCHEDULED_TIME } from '../../stack/names.ts';
import { SCHEDULE_ARN } from '../../stack/schedules.ts';
import { ACCOUNT_ID } from './moto.ts';
import type { HostPlan } from './provision.ts';
import { nextFiring } from './schedule-expression.ts';

export type Send = (queueArn: string, body: string | undefined, group: string | undefined) => Promise<unknown>;

const POLL_MS = 1_000;
const client = new SchedulerClient();

/** The emulator's CloudFormation cannot, and creating one again would empty it. */
export async function createGroups(stack: string): Promise<void> {
  const { ScheduleGroups = [] } = await client.send(new ListScheduleGroupsCommand());
  for (const Name of Object.values(groupsOf(stack)))
    if (!ScheduleGroups.some((group) => group.Name === Name))
      await client.send(new CreateScheduleGroupCommand({ Name }));
}

export async function createSchedule(properties: HostPlan['schedules'][number] & { Name?: string }): Promise<void> {
  const Target = { ...properties.Target, RoleArn: `arn:aws:iam::${ACCOUNT_ID}:role/scheduler` };
  await client.send(
    new CreateScheduleCommand({ Name: undefined, FlexibleTimeWindow: { Mode: 'OFF' }, ...properties, Target }),
  );
}

export async function fireSchedules(send: Send): Promise<never> {
  let known = new Map<string, { schedule: GetScheduleOutput; at: number | undefined }>();
  for (;;) {
    const current: typeof known = new Map();
    for await (const { Schedules = [] } of paginateListSchedules({ client }, { State: 'ENABLED' })) {
      for (const summary of Schedules.filter(({ Target }) => Target?.Arn?.includes(':sqs:'))) {
        const version = `${summary.Arn} ${summary.LastModificationDate?.getTime()}`;
        current.set(version, known.get(version) ?? (await read(summary)));
      }
    }
    known = current;
    for (const entry of known.values()) {
      const { schedule, at } = entry;
      if (at === undefined || at > Date.now()) continue;
      const { Arn = '', Input, SqsParameters } = schedule.Target ?? {};
      const body = Input?.replaceAll(SCHEDULED_TIME, timestamp(at).replace(/\.\d+Z$/, 'Z'));
      await send(Arn, body?.replaceAll(SCHEDULE_ARN, schedule.Arn ?? ''), SqsParameters?.MessageGroupId).catch(
        console.error,
      );
      entry.at = nextFiring(schedule, at, Date.now());
    }
    await sleep(POLL_MS);
  }
}

/** The emulator takes any expression, and one that AWS would refuse must not stop the others. */
async function read({ Name, GroupName }: ScheduleSummary) {
  try {
    const schedule = await client.send(new GetScheduleCommand({ Name, GroupName }));
    return { schedule, at: nextFiring(schedule, undefined, Date.now()) };
  } catch (error) {
    console.error(`the schedule ${Name} will not fire:`, error);
    return { schedule: {}, at: undefined };
  }
}
