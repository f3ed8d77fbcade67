import { CronJobs, Jobs } from '../../../kit/index.ts';
import { type Group, metadataFor, type Piece, piece, RESTART_ANNOTATION, workloadName } from '../group.ts';
import { RETRIES_ANNOTATION, runOf } from '../jobs.ts';
import type { Service } from '../schema.ts';
import { annotated, type PodTemplate } from './pod.ts';

const jobSpec = ({ backoffLimit = 0, activeDeadlineSeconds }: Service, template: PodTemplate) => ({
  backoffLimit,
  activeDeadlineSeconds,
  template,
});

export function job(group: Group, service: Service, template: PodTemplate): Piece {
  const { name, restartId } = runOf(group, service);
  const annotations = { [RETRIES_ANNOTATION]: String(group.retries) };
  const spec = jobSpec(service, annotated(template, { [RESTART_ANNOTATION]: restartId }));
  return piece(Jobs, { ...metadataFor(group, service, name), annotations }, { spec });
}

export function cronJob(group: Group, service: Service, template: PodTemplate): Piece {
  const { schedule, timeZone, suspend, concurrencyPolicy = 'Forbid' } = service;
  const spec = { schedule, timeZone, suspend, concurrencyPolicy, jobTemplate: { spec: jobSpec(service, template) } };
  return piece(CronJobs, metadataFor(group, service, workloadName(group, service)), { spec });
}
