import prettyMs from 'pretty-ms';
import { store } from './store.ts';

/** Ages go on growing, whether or not the server answers. */
export const clock = store(Date.now());
setInterval(() => clock.set(Date.now()), 1000);

export function ageText(time: number, unitCount = 1): string {
  const seconds = Math.floor((Date.now() - time) / 1000);
  return seconds < 1 ? 'just now' : `${prettyMs(seconds * 1000, { unitCount })} ago`;
}

const TIME = { hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' } as const;
const TODAY = new Intl.DateTimeFormat(undefined, TIME);
const OTHER_DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', ...TIME });

export const ZONE = TODAY.resolvedOptions().timeZone;

export const clockText = (time: number): string =>
  (new Date(time).toDateString() === new Date().toDateString() ? TODAY : OTHER_DAY).format(time);

export function When({ time }: { time: string | number | undefined }) {
  clock.use();
  const at = new Date(time ?? NaN);
  if (Number.isNaN(at.getTime())) return <>never</>;
  return (
    <time dateTime={at.toISOString()} title={at.toISOString()}>
      <span>{clockText(at.getTime())}</span> <span class="quiet">{ageText(at.getTime())}</span>
    </time>
  );
}
