// Kinds of a team's own, written on the kit alone.
import { ConfigMaps, defineKind, defineStack, defineStep, objectType, ready, z } from '../../../lib/kit/index.ts';
import { harnessOf } from '../../harness/scenario.ts';

export const [OurWidgets, TheirWidgets] = ['ours', 'theirs'].map((group) =>
  objectType<any>(`${group}.example.com/v1`, 'Widget'),
);

const note = defineKind({
  kind: 'Note',
  apiVersions: ['example.com/v1'],
  aliases: ['memo'],
  spec: z.strictObject({
    text: z.string().default('hello'),
    copyTo: z.string().optional(),
    leakTo: z.string().optional(),
    widgets: z.array(z.string()).default([]),
  }),
  status: z.object({ seen: z.string() }),
  columns: [{ header: 'SEEN', path: 'status.seen' }],
  reach: ({ spec }) => ({ namespaces: spec.copyTo ? [{ path: 'spec.copyTo', value: spec.copyTo }] : [] }),
  owns: { maps: ConfigMaps, ours: OurWidgets, theirs: TheirWidgets },
  render({
    resource: {
      metadata: { name, namespace },
      spec,
    },
  }) {
    const widgets = (group) => (spec.widgets.includes(group) ? [{ metadata: { name }, spec: { group } }] : []);
    const places = [namespace, spec.copyTo, spec.leakTo].filter(Boolean);
    return {
      maps: places.map((place) => ({ metadata: { name, namespace: place }, data: { text: spec.text } })),
      ours: widgets('ours'),
      theirs: widgets('theirs'),
    };
  },
  assess: ({ maps: [map] }) => ({ phase: 'Written', health: ready('Written', ''), status: { seen: map?.data?.text } }),
});

/** Applies a Note wherever it is asked to. */
const courier: any = defineKind({
  kind: 'Courier',
  apiVersions: ['example.com/v1'],
  spec: z.strictObject({}),
  status: z.object({ results: z.array(z.string()), looks: z.number() }),
  bookkeeping: ['looks'],
  sendsCommands: true,
  requests: { deliver: { input: z.strictObject({ namespace: z.string() }) } },
  steps: { 'run-courier': { rbac: [], load: async () => [deliver] } },
});

const deliver = defineStep(courier, 'run-courier', async ({ resource, requests, commands }: any) => {
  const results = [...(resource.status.results ?? [])];
  for (const { number, input } of requests) {
    const manifest = { kind: 'Note', metadata: { name: 'parcel', namespace: input.namespace }, spec: {} };
    results.push(
      (
        await commands.execute({
          id: `parcel-${number}`,
          action: 'apply',
          cluster: resource.metadata.cluster,
          manifest,
        })
      ).result,
    );
  }
  return {
    phase: 'Idle',
    health: ready('Idle', ''),
    status: { results, looks: 1 },
    handled: requests.at(-1)?.number,
    next: 'done',
  };
});

export const { scenario, crashTested } = harnessOf(defineStack({ kinds: [note, courier] }));
export const noteOf = (spec = {}, metadata = {}) => ({ kind: 'Note', metadata: { name: 'team', ...metadata }, spec });
