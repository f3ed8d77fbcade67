import { check, formatProblem } from '../../../lib/api/problems.ts';
import { groupOf } from '../../../lib/kinds/service-group/group.ts';
import { renderGroup } from '../../../lib/kinds/service-group/render/index.ts';
import { Settings, Spec } from '../../../lib/kinds/service-group/schema.ts';
import { validateGroup } from '../../../lib/kinds/service-group/validate.ts';

export function problemsOf(manifest, before?) {
  const { value: spec, problems } = check(Spec, manifest.spec, ['spec']);
  const context: any = {
    previous: before && { ...before, spec: Spec.parse(before.spec) },
    cluster: { settings: Settings.parse({ cpuNumQuota: 2, overcommit: { DEV: { cpu: 4 } } }) },
  };
  return (problems ?? validateGroup({ ...manifest, spec }, context)).map(formatProblem).join('\n');
}

export const render = (manifest, settings = {}): any[] =>
  renderGroup(groupOf({ ...manifest, spec: Spec.parse(manifest.spec) }, Settings.parse(settings)), true).map(
    ({ object }) => object,
  );

export const mainOf = (objects) => objects.find(({ spec }) => spec?.template).spec.template.spec.containers[0];
