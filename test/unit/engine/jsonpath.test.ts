import { expect, test } from 'vitest';
import { fillTemplate, parseTemplate } from '../../../lib/cli/jsonpath.ts';
import { succeed } from '../../harness/shell.ts';

const resource = {
  apiVersion: 'apps.kruise.io/v1beta1',
  kind: 'ImageListPullJob',
  metadata: { name: 'warm', labels: { 'example.com/my-team': 'shop' } },
  spec: { images: ['nginx:1.27', 'redis:7'], pullPolicy: { backoffLimit: 3 } },
  status: {
    conditions: [
      { type: 'Ready', status: 'False' },
      { type: 'Stalled', status: 'True' },
    ],
  },
};

test.each([
  '{.metadata.name}',
  String.raw`{.metadata.labels.example\.com/my-team} and {.absent}.`,
  String.raw`{range .status.conditions[*]}{.type}{"\t"}{.status}{'\n'}{end}`,
  '{.status.conditions[?(@.type=="Ready")].status}',
  "{.spec.images[-1:]} {.spec.images} {['kind']} {..backoffLimit} {.spec.pullPolicy}",
])('the template %s prints what kubectl prints', async (template) => {
  const args = ['patch', '--local', '-f', '-', '--type', 'merge', '-p', '{}', '-o', `jsonpath=${template}`];
  const env = { KUBECONFIG: '/dev/null' };
  expect(fillTemplate(template, resource)).toBe(
    await succeed('kubectl', args, { env, input: JSON.stringify(resource) }),
  );
});

test.each([
  ['.status.phase', 'in braces'],
  ['{.status.phase', 'not closed'],
  ['{range .items[*]}{.kind}', 'has no {end}'],
  ['{end}', 'has no {range}'],
])('the template %s is refused', (template, cause) => {
  expect(() => parseTemplate(template)).toThrow(cause);
});
