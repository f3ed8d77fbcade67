// A release as stages by clusters.
import type { Stage } from '../../kit/kind.ts';
import { searchHref } from './address.ts';
import { Badge, Card, useFirst } from './parts.tsx';

const CLUSTERS_AT_FIRST = 60;
const HOLDUPS_AT_FIRST = 5;

type Member = Stage['clusters'][number];

function toneOf({ phase, clusters }: Stage) {
  if (phase === 'Completed') return 'ready';
  if (clusters.some(({ health }) => health === 'stalled')) return 'stalled';
  return phase === 'Pending' ? 'idle' : 'reconciling';
}

/** `search` finds the resources that the release made. */
export const Board = ({ stages, search }: { stages: Stage[]; search: string }) => (
  <Card title="Stages by clusters">
    <ol class="board">
      {stages.map((stage) => (
        <Lane key={stage.name} stage={stage} search={search} />
      ))}
    </ol>
  </Card>
);

function Lane({ stage, search }: { stage: Stage; search: string }) {
  const failedFirst = (a: Member, b: Member) => Number(b.health === 'stalled') - Number(a.health === 'stalled');
  const holding = stage.clusters.filter(({ holdup }) => holdup).toSorted(failedFirst);
  const [holdups, moreHoldups] = useFirst(holding, HOLDUPS_AT_FIRST, 'hold-up');
  const [clusters, moreClusters] = useFirst(stage.clusters, CLUSTERS_AT_FIRST, 'cluster');
  const linkTo = (name: string) => searchHref(`cluster:${name} ${search}`);
  return (
    <li class={`lane ${toneOf(stage)}`}>
      <div class="lane-head">
        <h3>{stage.name}</h3>
        <Badge tone={toneOf(stage)}>{stage.phase}</Badge>
      </div>
      <p class="quiet small">{stage.note}</p>
      <ul class="cells">
        {clusters.map(({ name, state, health = 'idle' }) => (
          <li key={name}>
            <a class={`cell ${health}`} href={linkTo(name)}>
              <b>{name}</b> <span>{state}</span>
            </a>
          </li>
        ))}
      </ul>
      {moreClusters}
      {holdups.map(({ name, health, holdup }) => (
        <p key={name} class={`holdup ${health}`}>
          <strong>Held up by {name}</strong> {holdup}
        </p>
      ))}
      {moreHoldups}
    </li>
  );
}
