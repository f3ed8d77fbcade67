import { type Change, defineActions, plural } from '../../../kit/index.ts';
import { machineLink } from '../definition.ts';
import { scan } from './scan.ts';

/** An answer's size is limited. */
const SHOWN = 1000;

export const machineLinkActions = defineActions(machineLink, {
  async desiredObjects(here) {
    const { metadata, spec } = here.resource;
    if (metadata.deletionTimestamp || spec.mode !== 'Link') return [];
    const { planned } = await scan(here);
    const linked = planned.flatMap(({ do: step, instanceId: name }): Change[] =>
      step === 'skip' ? [] : [{ action: 'change', kind: 'Instance', name, note: 'would be linked' }],
    );
    const skipped = planned.flatMap((step): Change[] =>
      step.do === 'skip'
        ? [{ action: 'keep', kind: 'Instance', name: step.instanceId, note: `would not be linked: ${step.reason}` }]
        : [],
    );
    const shown = [...linked, ...skipped].slice(0, SHOWN);
    const unshown = linked.length - SHOWN;
    const note = `${plural(unshown, 'more instance')} would be linked`;
    return unshown > 0 ? [...shown, { action: 'change', kind: 'Instance', name: '…', note }] : shown;
  },
});
