// A resource's objects and pods, and their logs. Each reading is a command, so none is repeated without a reason.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { LogsAnswer, ObjectsAnswer, ObjectSummary } from '../../api/answers.ts';
import { groupBy, plural } from '../../api/values.ts';
import type { ResourceView } from '../shapes.ts';
import { href } from './address.ts';
import { ask, COMMAND_SECONDS, useAnswer } from './data.ts';
import { Card, Pending, useFirst } from './parts.tsx';
import { When } from './time.tsx';

const TONES = { ready: 'ready', waiting: 'reconciling', failing: 'stalled' };
const BRANCHES_AT_FIRST = 40;

interface Branching {
  childrenOf: Map<string | undefined, ObjectSummary[]>;
  showLog: (pod: ObjectSummary) => void;
}

export function Tree({ view: { row, sequence } }: { view: ResourceView }) {
  const [asked, setAsked] = useState(0);
  const [pod, showLog] = useState<ObjectSummary>();
  const path = href('/objects', { key: row.key });
  const answer = useAnswer<ObjectsAnswer>(path, {
    load: () => ask(path, { seconds: COMMAND_SECONDS }),
    version: `${sequence} ${asked}`,
    repeats: () => false,
    isAside: true,
  });
  const { objects = [], omitted = 0 } = answer.data ?? {};
  const uids = new Set(objects.map(({ uid }) => uid));
  const childrenOf = groupBy(objects, ({ parent }) => (parent && uids.has(parent) ? parent : undefined));
  const aside = (
    <span class="controls">
      {answer.at && (
        <span>
          As of <When time={answer.at} />
        </span>
      )}
      <button onClick={() => setAsked(asked + 1)}>Refresh</button>
    </span>
  );
  return (
    <>
      <Card title="Objects and pods" aside={aside}>
        {(!answer.data || answer.error) && <Pending answer={answer} />}
        {answer.data && objects.length === 0 && <p class="empty">It has no objects in the cluster.</p>}
        {objects.length > 0 && (
          <div class="tree">
            <div class={`node ${row.standing}`}>
              <span class="quiet small">{row.kind}</span>
              <b>{row.name}</b>
              <span class="state">{row.phase}</span>
            </div>
            <Branches childrenOf={childrenOf} showLog={showLog} />
          </div>
        )}
        {omitted > 0 && <p class="empty">{plural(omitted, 'more object')} did not fit the answer.</p>}
      </Card>
      {pod && <Log key={pod.uid} resourceKey={row.key} pod={pod} />}
    </>
  );
}

function Branches({ parent, ...branching }: Branching & { parent?: string }) {
  const [objects, more] = useFirst(branching.childrenOf.get(parent) ?? [], BRANCHES_AT_FIRST, 'object');
  if (objects.length === 0) return null;
  return (
    <ul>
      {objects.map((object) => (
        <li key={object.uid}>
          <div class={`node ${object.state ? TONES[object.state] : 'idle'}`}>
            <span class="quiet small">{[object.kind, !parent && object.namespace].filter(Boolean).join(' · ')}</span>
            <b>{object.name}</b>
            {object.note && <span class="state">{object.note}</span>}
            {object.containers && (
              <button aria-label={`Log of ${object.name}`} onClick={() => branching.showLog(object)}>
                Log
              </button>
            )}
          </div>
          <Branches parent={object.uid} {...branching} />
        </li>
      ))}
      {more && <li>{more}</li>}
    </ul>
  );
}

function Log({ resourceKey: key, pod: { name, containers = [] } }: { resourceKey: string; pod: ObjectSummary }) {
  const [container, setContainer] = useState('');
  const [previous, setPrevious] = useState(false);
  const [follows, setFollows] = useState(false);
  const path = href('/logs', { key, pod: name, container, previous });
  const answer = useAnswer<LogsAnswer>(path, {
    load: () => ask(path, { seconds: COMMAND_SECONDS }),
    version: follows,
    repeats: () => follows,
    isAside: true,
  });
  const text = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useEffect(() => text.current?.focus(), []);
  useLayoutEffect(() => {
    if (isAtEnd.current) text.current?.scrollTo(0, text.current.scrollHeight);
    if (!follows) text.current?.scrollIntoView({ block: 'nearest' });
  }, [answer.data?.log]);
  const aside = (
    <span class="controls">
      {containers.length > 1 && (
        <select aria-label="Container" onChange={({ currentTarget }) => setContainer(currentTarget.value)}>
          <option value="">Its own container</option>
          {containers.map((each) => (
            <option>{each}</option>
          ))}
        </select>
      )}
      <label>
        <input type="checkbox" checked={previous} onChange={() => setPrevious(!previous)} /> Previous run
      </label>
      <label>
        <input type="checkbox" checked={follows} onChange={() => setFollows(!follows)} /> Follow
      </label>
    </span>
  );
  return (
    <Card title={`Log of ${name}`} aside={aside}>
      {answer.error && <Pending answer={answer} />}
      <pre
        ref={text}
        class="log"
        tabIndex={0}
        onScroll={({ currentTarget: it }) => (isAtEnd.current = it.scrollHeight - it.scrollTop - it.clientHeight < 20)}
      >
        {answer.data ? answer.data.log || 'The log is empty.' : !answer.error && 'Reading…'}
      </pre>
    </Card>
  );
}
