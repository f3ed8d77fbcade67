// Annotations whose only use is that a change to them rolls the pods.
import type { ObjectType } from '../../../kit/index.ts';
import { type Group, RESTART_ANNOTATION } from '../group.ts';
import { digestOf } from '../inputs.ts';
import type { Service } from '../schema.ts';
import { annotated, type PodTemplate } from './pod.ts';

const INPUTS_ANNOTATION = 'lullplane.io/inputs';

/** Where there is nothing new to say, the live value stays: losing it would roll the pods as well. */
export function withRestarts(
  { spec, found }: Group,
  type: ObjectType<unknown>,
  name: string,
  members: Service[],
  template: PodTemplate,
): PodTemplate {
  const workload = found.seen.findAny(type as ObjectType<{ spec?: { template?: PodTemplate } }>, name);
  const live = workload?.spec?.template?.metadata.annotations ?? {};
  const restartId = members.flatMap((member) => member.restartId ?? []).join();
  const parts = [...members, spec.defaults?.podPatch];
  return annotated(template, {
    [RESTART_ANNOTATION]: restartId || live[RESTART_ANNOTATION],
    [INPUTS_ANNOTATION]: (spec.restartOnChange && digestOf(parts, found.sources)) || live[INPUTS_ANNOTATION],
  });
}
