import { hashOf } from './hash.ts';
import { checkDepth, limits } from './limits.ts';
import type { Checked } from './problems.ts';
import { isRecord, messageOf } from './values.ts';

/** A command may be indented, and escaped by a wrapper; a manifest's own limit applies afterwards. */
const MAX_BODY_CHARACTERS = limits.manifestBytes * 6;

/** The command in a message body, whether sent directly or wrapped by SNS, EventBridge or both. */
export function openEnvelope(body: string): Checked<unknown> & { digest: string } {
  const opened = unwrap(body);
  return { ...opened, digest: hashOf(opened.value ?? body) };
}

function unwrap(body: string): Checked<unknown> {
  if (body.length > MAX_BODY_CHARACTERS)
    return refuse(`the message is over the limit of ${MAX_BODY_CHARACTERS} characters`);
  let value: unknown;
  try {
    value = JSON.parse(body.replace(/^\uFEFF/, ''));
  } catch (error) {
    // Only the position: the parser's own message quotes the body.
    return refuse(`the message is not valid JSON${/ at position \d+/.exec(messageOf(error))?.[0] ?? ''}`);
  }
  const tooDeep = checkDepth(value);
  if (tooDeep) return { problems: [tooDeep] };
  if (!isRecord(value) || 'action' in value) return { value };
  if (value.Type === 'Notification' && typeof value.Message === 'string') return unwrap(value.Message);
  return { value: 'detail-type' in value && 'detail' in value ? value.detail : value };
}

const refuse = (message: string) => ({ problems: [{ path: '', message }] });
