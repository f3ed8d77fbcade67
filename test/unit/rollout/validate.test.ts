import { expect, test } from 'vitest';
import { formatProblem } from '../../../lib/api/problems.ts';
import { kinds, rollout } from '../../../lib/kinds/index.ts';
import { render } from '../../../lib/kinds/rollout/release.ts';
import { checkManifest } from '../../../lib/kit/index.ts';
import { group, service } from '../../scenario/service-group/fixtures.ts';

const shop = group([service('web'), service('api')]);
const stage = { name: 'all', clusterSelector: {} };
const override = (patch, name = 'shop') => ({
  overrides: [{ clusterSelector: {}, kind: 'ServiceGroup', name, patch }],
});
const parse = (spec): any =>
  checkManifest(rollout, {
    kind: 'Rollout',
    metadata: { name: 'shop' },
    spec: { resources: [shop], stages: [stage], ...spec },
  });

test.each([
  [{ stages: [{ ...stage, bakeSecond: 1 }] }, 'spec.stages[0].bakeSecond: unknown field'],
  [{ stages: [{ ...stage, clusterSelector: 'ring=canary' }] }, 'spec.stages[0].clusterSelector: '],
  [
    { stages: [{ ...stage, maxConcurrent: '250%' }] },
    'spec.stages[0].maxConcurrent: must be a number, or a percentage',
  ],
  [
    {
      resources: [
        {
          kind: 'Bundle',
          metadata: { name: 'shop' },
          spec: {
            objects: [
              { apiVersion: 'v1', kind: 'Secret', metadata: { name: '{{cluster.name}}' }, data: { key: 'eA==' } },
            ],
          },
        },
      ],
    },
    'spec.resources[0].spec.objects[0]: has data',
  ],
  [{ stages: [stage, stage] }, 'spec.stages[1].name: is taken'],
  [{ resources: [shop, shop] }, 'spec.resources[1].metadata.name: is taken'],
  [{ resources: [{ ...shop, kind: 'Cluster' }] }, 'spec.resources[0].kind: a Cluster cannot be rolled out'],
  [{ resources: [{ ...shop, metadata: { generateName: 'a-' } }] }, 'spec.resources[0].metadata.name: is required'],
  [
    { resources: [group([service('web', { imag: '{{cluster.name}}' })])] },
    'spec.resources[0].spec.services[0].imag: unknown field',
  ],
  [
    { resources: [group([service('web', { image: '{{cluster.label.a}}' })])] },
    'spec.resources[0].spec.services[0].image: {{cluster.label.a}}: expected',
  ],
  [override({}, 'shp'), 'spec.overrides[0].name: spec.resources has no ServiceGroup "shp"'],
  [override({ spec: { service: [] } }), 'spec.overrides[0].patch.spec.service: unknown field'],
])('%j is refused with its path', (spec, expected) => {
  const { value, problems = rollout.validate(value, { kinds }) } = parse(spec);
  expect(problems.map(formatProblem).join('\n')).toContain(expected);
});

test("an override changes one service, and other programs' marks are left alone", () => {
  const { value } = parse(
    override({ spec: { services: [{ name: 'api', env: { A: '{{ date }} {{ cluster.name }}' } }] } }),
  );
  expect(rollout.validate(value, { kinds })).toEqual([]);
  const [{ manifest }] = render(value.spec, { name: 'eu', labels: {} }, 'shop', kinds).value;
  expect(manifest).toEqual(
    group([service('web'), service('api', { env: { A: '{{ date }} eu' } })], {}, { namespace: 'shop' }),
  );
});
