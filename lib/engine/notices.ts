// What people are told when a resource stalls, fails or recovers. Pure.
import type { Transition } from '../api/events.ts';
import { displayName } from '../api/resource.ts';
import { plural, truncate } from '../api/values.ts';

interface Notice {
  headline: string;
  cause: string;
  /** Absent on a recovery. */
  advice?: string;
}

export interface NoticeMessage {
  subject: string;
  /** By SNS protocol. */
  bodies: { default: string; email: string; sms: string };
}

const MAX_LISTED = 5;
/** Someone has asked for these. */
const WISHED_PHASES = new Set(['Deleting', 'Deleted', 'Cancelled']);

function noticeOf(stack: string, { resource, type, from, to, reason, message, conditions = [] }: Transition): Notice[] {
  const subject = `${displayName(resource)} on ${resource.cluster}`;
  const target = `${resource.kind.toLowerCase()} ${resource.name}${resource.namespace ? ` -n ${resource.namespace}` : ''} --cluster ${resource.cluster} --stack ${stack}`;
  const advice = (command: string) =>
    `Look with "lullplane describe ${target}". Mend the cause, then run "lullplane ${command} ${target}".`;
  const stalled = conditions.find((condition) => condition.type === 'Stalled');
  const ready = conditions.find((condition) => condition.type === 'Ready') ?? { reason, message };
  const cause = `${ready.reason}: ${ready.message}`;
  if (type === 'Phase' && to === 'Failed')
    return [{ headline: `${subject} has failed`, cause, advice: advice('retry') }];
  if (stalled?.status === 'True' && to !== 'Cancelled' && to !== 'Failed')
    return [{ headline: `${subject} is stalled`, cause, advice: advice('reconcile') }];
  const hasRecovered =
    (stalled?.status === 'False' || (type === 'Phase' && from === 'Failed')) &&
    to !== 'Failed' &&
    !WISHED_PHASES.has(to);
  return hasRecovered
    ? [{ headline: `${subject} is no longer ${from === 'Failed' ? 'failed' : 'stalled'}, and is ${to}`, cause }]
    : [];
}

/** A message may quote a pod, and must neither end its code block, nor link, nor call people. */
const forChat = (text: string) =>
  text
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('`', "'")
    .replaceAll('@', '@\u200B');

/** One message for all of these transitions, so that a storm does not flood anyone; nothing if none matters. */
export function noticeMessage(stack: string, transitions: Transition[]): NoticeMessage | undefined {
  const notices = transitions.flatMap((transition) => noticeOf(stack, transition));
  const [first, ...others] = notices;
  if (!first) return undefined;
  const title = `Lullplane: ${first.headline}${others.length > 0 ? `, and ${plural(others.length, 'more change')}` : ''}`;
  const listed = notices.slice(0, MAX_LISTED);
  const rest =
    notices.length > MAX_LISTED
      ? [`"lullplane events --stack ${stack}" shows the other ${notices.length - MAX_LISTED}.`]
      : [];
  const text = (format: (notice: Notice) => (string | undefined)[]) =>
    [...listed.map((notice) => format(notice).filter(Boolean).join('\n')), ...rest].join('\n\n');
  const description = text(({ headline, cause, advice }) => [
    `*${headline}*`,
    `\`\`\`${truncate(forChat(cause), 600)}\`\`\``,
    advice,
  ]);
  // Amazon Q Developer in chat applications, which feeds Slack and Teams, drops every other form.
  const chat = {
    version: '1.0',
    source: 'custom',
    content: { textType: 'client-markdown', title: truncate(title, 250), description: truncate(description, 8_000) },
  };
  return {
    // SNS takes under 100 characters of ASCII.
    subject: title.slice(0, 99),
    bodies: {
      default: JSON.stringify(chat),
      email: text(({ headline, cause, advice }) => [`${headline}.`, cause, advice]),
      sms: title,
    },
  };
}
