import pMap from 'p-map';
import { faultMessage, isBug } from '../../api/bugs.ts';
import { Stall } from '../../api/errors.ts';
import type { Outcome } from '../../api/events.ts';
import { limits } from '../../api/limits.ts';
import { clusterRef, displayName, keyOf, type Resource } from '../../api/resource.ts';
import { jsonBytes, messageOf } from '../../api/values.ts';
import { clusterView, type KindDefinition } from '../../kit/kind.ts';
import { decodeResource, expiredResourceOf } from '../../store/decode.ts';
import { isLive, itemKeys, type ResourceItem, type ValueItem } from '../../store/items.ts';
import { table } from '../backend.ts';
import { loadActions } from '../kind-code.ts';
import { rejected, storeOutcome } from '../outcomes.ts';
import { decodeCluster } from '../stored-cluster.ts';
import { surroundingsOf } from '../surroundings.ts';
import { logger, measured } from '../telemetry.ts';
import type { ActionMessage } from './message.ts';
import { listObjects } from './objects.ts';
import { killPod, readLogs } from './pods.ts';
import { asDeleted, fitPreview, previewObjects, previewResource, proposedResource } from './preview.ts';

const RESERVE_MS = 5_000;

/** Answers a command that needs the cluster. Someone is waiting, so a failure is an outcome and is not retried. */
export async function runAction(
  kinds: readonly KindDefinition[],
  message: ActionMessage,
  remainingMs: number,
): Promise<void> {
  const { receipt } = message;
  const ref = receipt.resource;
  const kind = kinds.find((each) => each.kind === ref?.kind);
  if (!ref || !kind) {
    await storeOutcome(rejected(receipt, [{ path: 'action', message: `${ref?.kind} is not deployed` }]));
    return;
  }

  const [earlier, stored, clusterItem] = await table().getAll<[ValueItem, ResourceItem, ResourceItem]>([
    itemKeys.outcome(receipt.id),
    itemKeys.resource(keyOf(ref)),
    itemKeys.resource(keyOf(clusterRef(ref.cluster))),
  ]);
  if (earlier) return;

  const log = logger.createChild({
    persistentKeys: { resource: keyOf(ref), step: 'run-action', commandId: receipt.id },
  });
  const ended = new AbortController();
  const surround = (resource: Resource) =>
    surroundingsOf({
      kind,
      kinds,
      // A pause holds back steps, and not what someone asks for by name.
      resource: { ...resource, metadata: { ...resource.metadata, paused: undefined } },
      sender: receipt.sender,
      cluster: decodeCluster(clusterItem, ref.cluster),
      hashes: {},
      signal: AbortSignal.any([AbortSignal.timeout(Math.max(0, remainingMs - RESERVE_MS)), ended.signal]),
      log,
    });

  const answerOf = async (): Promise<unknown> => {
    const { command } = message;
    const actions = await loadActions(kind);
    const current = isLive(stored) ? decodeResource(stored, kind) : undefined;
    if ('preview' in command) {
      // Deleting it would let it run again.
      if (command.action === 'delete' && expiredResourceOf(stored, kind))
        return {
          resource: { action: 'delete', kind: ref.kind, namespace: ref.namespace, name: ref.name },
          objects: [],
        };
      const proposed = proposedResource(message, ref.cluster, current);
      const touchesCluster = proposed && !kind.registry && !(command.action === 'delete' && command.orphan);
      return fitPreview({
        resource: previewResource(ref, current, proposed),
        objects: touchesCluster ? await previewObjects(actions, surround(proposed)) : [],
      });
    }
    if (!current) throw new Stall('NotFound', `${displayName(ref)} no longer exists`);
    const leaving = () => surround(asDeleted(current, receipt.time));
    if (command.action === 'logs') return readLogs(actions, surround(current), command, leaving());
    if (command.action === 'objects') return listObjects(actions, surround(current), leaving());
    if (command.action === 'kill-pod') return killPod(actions, surround(current), command);
    const here = surround(current);
    const findings = await pMap(kinds, async (each) => {
      const cluster = clusterView(each, here.cluster.name, here.cluster.spec);
      return (await loadActions(each)).diagnose?.({ ...here, cluster }) ?? [];
    });
    return { findings: findings.flat() };
  };

  const outcome = await measured('run-action', keyOf(ref), answerOf).then(
    (answer): Outcome =>
      jsonBytes(answer) <= limits.resultBytes
        ? { ...receipt, result: 'Answered', answer }
        : rejected(receipt, [{ path: '', message: `the answer is over the limit of ${limits.resultBytes} bytes` }]),
    (error: unknown) => {
      log[isBug(error) ? 'error' : 'info']('cannot answer a command', { error });
      return rejected(receipt, [{ path: '', message: isBug(error) ? faultMessage(error) : messageOf(error) }]);
    },
  );
  ended.abort();
  // The command was in order, and its sender is waiting to hear why the cluster could not answer it.
  await storeOutcome(outcome, { isQuiet: true });
}
