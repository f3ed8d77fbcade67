// dm-master's replies. It refuses with HTTP 200, and a list can fail on its own inside a reply that succeeded.
import * as z from 'zod';
import { truncate } from '../../kit/index.ts';
import type { Membership } from './observed.ts';

const Text = z.string().default('');
const Urls = z.array(z.string()).default([]);
const Master = z.object({
  name: Text,
  memberID: z.string().regex(/^\d+$/),
  alive: z.boolean().default(false),
  peerURLs: Urls,
  clientURLs: Urls,
});

const Answer = z.object({
  result: z.boolean().default(false),
  msg: Text,
  /** Instead of the others, in an error of the gateway. */
  message: Text,
  members: z
    .array(
      z.object({
        leader: z.object({ msg: Text, name: Text }).optional(),
        master: z.object({ msg: Text, masters: z.array(Master).default([]) }).optional(),
        worker: z
          .object({ msg: Text, workers: z.array(z.object({ name: Text, addr: Text, stage: Text })).default([]) })
          .optional(),
      }),
    )
    .default([]),
});

interface Reply {
  status: number;
  body: string;
}

function read({ status, body }: Reply): { refusal?: string; groups: z.infer<typeof Answer>['members'] } {
  try {
    const { result, msg, message, members } = Answer.parse(JSON.parse(body));
    const refusal = status === 200 && result ? undefined : truncate(msg || message || `HTTP ${status}`, 300);
    return { refusal, groups: members };
  } catch {
    return { refusal: `unexpected reply (HTTP ${status}): ${truncate(body, 200)}`, groups: [] };
  }
}

/** Why a change was refused. A member that does not exist counts as removed. */
export function refusalIn(reply: Reply): string | undefined {
  const { refusal } = read(reply);
  return refusal && /^\[code=(38048|46004):/.test(refusal) ? undefined : refusal;
}

export function membershipIn(reply: Reply): Membership {
  const { refusal, groups } = read(reply);
  const leader = groups.find((group) => group.leader)?.leader;
  const master = groups.find((group) => group.master)?.master;
  const worker = groups.find((group) => group.worker)?.worker;
  const failure = refusal || leader?.msg || master?.msg;
  if (failure || !leader?.name || !master?.masters.length)
    return { answered: true, failure: truncate(failure || 'the reply names no leader or no master', 300) };
  const listed = { answered: true, leader: leader.name, masters: master.masters };
  return worker && !worker.msg
    ? { ...listed, workers: worker.workers }
    : { ...listed, failure: truncate(worker?.msg ?? 'the reply has no list of workers', 300) };
}
