import { publishCatalog } from '../cluster/catalog.ts';
import type { KindDefinition } from '../kit/kind.ts';
import { table } from './backend.ts';
import { deployed } from './kind-code.ts';
import { lambda } from './lambda.ts';
import { sweep } from './sweep.ts';

export function sweepHandler(kinds: readonly KindDefinition[]) {
  let isPublished = false;
  return lambda(async (_event, context) => {
    try {
      await sweep(() => context.getRemainingTimeInMillis());
    } finally {
      // A deployment replaces this process, so however a stack is deployed, its catalog follows within a minute.
      if (!isPublished) await publishCatalog(table(), deployed(kinds));
      isPublished = true;
    }
  });
}
