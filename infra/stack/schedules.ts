import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { checkCommand, TimeZone } from '../../lib/api/command.ts';
import { DnsLabel, DnsSubdomain, RoleArn } from '../../lib/api/kubernetes.ts';
import { check, formatProblem, type Problem } from '../../lib/api/problems.ts';
import { readDocuments } from '../../lib/client/documents.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import { checkRequest } from '../../lib/kit/request.ts';
import { arnOf, type CfnResources, logicalId, SCHEDULED_TIME } from './names.ts';

const Schedule = z.strictObject({
  name: DnsLabel,
  expression: z.string().regex(/^(rate|cron)\(.+\)$/, 'must be rate(…) or cron(…)'),
  timezone: TimeZone.default('UTC'),
  cluster: DnsSubdomain,
  roleArn: RoleArn.optional(),
  maxActive: z.int().min(1).optional(),
  maxKept: z.int().min(1).optional(),
  manifest: z.record(z.string(), z.unknown()),
});

/** A Scheduler schedule for each document of a YAML file. A mistake fails the deployment, not the night's run. */
export function scheduleResources(kinds: readonly KindDefinition[], file: string): CfnResources {
  const resources: CfnResources = {};
  for (const document of readDocuments(readFileSync(file), file)) {
    const refuse = (problems: Problem[]) =>
      new Error(problems.map((problem) => `${document.locate(problem.path)}: ${formatProblem(problem)}`).join('\n'));
    const { value, problems } = check(Schedule, document.value);
    if (problems) throw refuse(problems);

    const { name, expression, timezone, cluster, roleArn, manifest, ...bounds } = value;
    const Input = JSON.stringify({
      id: `${name}-${SCHEDULED_TIME}`,
      action: 'apply',
      cluster,
      schedule: { name, time: SCHEDULED_TIME, timezone, ...bounds },
      manifest,
    });
    const command = checkCommand(JSON.parse(Input.replaceAll(SCHEDULED_TIME, '2000-01-01T00:00:00Z')));
    const { problems: faults } = command.problems ? command : checkRequest(kinds, command.value, false);
    if (faults) throw refuse(faults.map(({ path, message }) => ({ path: `manifest.${path}`, message })));
    const id = logicalId(name, 'Schedule');
    if (id in resources) throw refuse([{ path: 'name', message: 'is used by an earlier schedule' }]);

    resources[id] = {
      Type: 'AWS::Scheduler::Schedule',
      Properties: {
        ScheduleExpression: expression,
        ScheduleExpressionTimezone: timezone,
        FlexibleTimeWindow: { Mode: 'OFF' },
        Target: {
          Arn: arnOf('CommandsFifoQueue'),
          RoleArn: roleArn ?? arnOf('SchedulerRole'),
          Input,
          SqsParameters: { MessageGroupId: `schedule/${name}` },
        },
      },
    };
  }
  return resources;
}
