import type { Command } from '../../api/command.ts';
import { clusterRef, keyOf } from '../../api/resource.ts';
import { timestamp } from '../../api/values.ts';
import type { Children } from '../../kit/children.ts';
import { fieldChanges } from '../../kit/field-changes.ts';
import type { KindDefinition } from '../../kit/kind.ts';
import { checkRequest } from '../../kit/request.ts';
import { decodeManifest } from '../../store/decode.ts';
import { isLive, itemKeys, type ResourceItem } from '../../store/items.ts';
import { table } from '../backend.ts';
import { decideFully } from './decide-fully.ts';
import type { Claim } from './ownership.ts';

/** Every check that intake makes of an apply, and no write. */
export async function dryRun(
  kinds: readonly KindDefinition[],
  command: Command,
  sender: string,
  claim: Claim,
): ReturnType<Children['check']> {
  const { value: request, problems } = checkRequest(kinds, command, false);
  if (problems) return { problems };
  const { ref, kind, manifest = {} } = request;
  const [stored, clusterItem] = await table().getAll<[ResourceItem, ResourceItem]>([
    itemKeys.resource(keyOf(ref)),
    itemKeys.resource(keyOf(clusterRef(ref.cluster))),
  ]);
  const origin = { id: command.id, time: timestamp(Date.now()), messageId: '', sender, fromAdminQueue: false, claim };
  const decision = await decideFully(request, origin, stored, clusterItem);
  if (decision.do === 'reject') return { problems: decision.problems };
  if (decision.do !== 'write') return { problems: [], fields: [] };
  return { problems: [], ...(isLive(stored) && { fields: fieldChanges(decodeManifest(stored, kind), manifest) }) };
}
