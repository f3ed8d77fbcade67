import type { CommandInput } from '../api/command.ts';
import type { Outcome } from '../api/events.ts';
import type { KindDefinition } from '../kit/kind.ts';
import type { Commands } from '../kit/services.ts';
import { authorOf } from '../store/decode.ts';
import { itemKeys, type ResourceItem, type ValueItem } from '../store/items.ts';
import { table } from './backend.ts';
import type { Claim } from './intake/ownership.ts';

/** Runs intake inside the step of the resource `uid`, so that no queue has to carry a claim to be someone else. */
export async function sendAs(
  kinds: readonly KindDefinition[],
  command: CommandInput,
  { sender, uid, claim }: { sender: string; uid: string; claim?: Claim },
): Promise<Outcome> {
  // No command from outside can take an id with a space.
  const id = `${command.id} ${uid.slice(0, 8)}`;
  const { intake } = await import('./intake/intake.ts');
  await intake(kinds, { body: JSON.stringify(command), messageId: id, sender, fromAdminQueue: false, claim }, id);
  const stored = await table().get<ValueItem>(itemKeys.outcome(id));
  if (!stored) throw new Error(`a step cannot send "${command.action}" or a preview, which are answered later`);
  return JSON.parse(stored.value) as Outcome;
}

export function commandsOf(
  kind: KindDefinition,
  kinds: readonly KindDefinition[],
  item: ResourceItem,
  beforeWrite: () => void,
): Commands {
  return {
    async execute(command) {
      if (!kind.sendsCommands) throw new Error(`${kind.kind} does not declare sendsCommands`);
      beforeWrite();
      return sendAs(kinds, command, { sender: authorOf(item), uid: item.uid });
    },
  };
}
