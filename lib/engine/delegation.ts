import type { Outcome } from '../api/events.ts';
import type { KindDefinition } from '../kit/kind.ts';
import type { Commands } from '../kit/services.ts';
import { authorOf } from '../store/decode.ts';
import { itemKeys, type ResourceItem, type ValueItem } from '../store/items.ts';
import { table } from './backend.ts';

/** Runs intake inside the step, so that no queue has to carry a claim to be someone else. */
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
      // No command from outside can take an id with a space.
      const id = `${command.id} ${item.uid.slice(0, 8)}`;
      const { intake } = await import('./intake/intake.ts');
      const delivery = { body: JSON.stringify(command), messageId: id, sender: authorOf(item), fromAdminQueue: false };
      await intake(kinds, delivery, id);
      const stored = await table().get<ValueItem>(itemKeys.outcome(id));
      if (!stored) throw new Error(`a step cannot send "${command.action}" or a preview, which are answered later`);
      return JSON.parse(stored.value) as Outcome;
    },
  };
}
