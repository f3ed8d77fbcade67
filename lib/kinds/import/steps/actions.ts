import { defineActions, Pods } from '../../../kit/index.ts';
import { dataImport } from '../definition.ts';
import { DEFAULT_FILTER } from '../filter.ts';
import { DETAILS, type Evidence } from '../ledger.ts';
import { OWN_TYPES, renderObjects } from '../objects.ts';
import { planOf } from '../plan.ts';
import { CONTAINER } from '../pod.ts';
import { detectTls } from './database.ts';
import { diagnoseGoogle } from './diagnose-google.ts';
import { ifUsable, readCredentials, readRedactor } from './secrets.ts';

export const dataImportActions = defineActions(dataImport, {
  async desiredObjects(here) {
    const { resource, cluster, objects } = here;
    const { metadata, spec, status } = resource;
    const existing = await Promise.all(
      OWN_TYPES.map(async (type) => ({ type, lives: await objects.observe(type, metadata.namespace) })),
    );
    if (metadata.deletionTimestamp || (spec.cancel && !status.outcome)) return [];
    // What exists is never changed.
    for (const { type } of existing) objects.keep(type, metadata);
    if (spec.dryRun || status.outcome || status.resourcesCreatedAt) return [];

    const plan = status.plan ?? planOf(resource, cluster, await detectTls(here));
    const selection = { filter: spec.filter ?? DEFAULT_FILTER, files: spec.source.files ?? [] };
    const credentials = (await ifUsable(readCredentials(here))) ?? {};
    return renderObjects(resource, cluster.settings, plan, { credentials, selection }).filter(({ type }) =>
      existing.some((found) => found.type === type && found.lives.length === 0),
    );
  },
  async pods({ resource, objects }) {
    // Once the attempt is over its pod is on its way out, and the stored log is the one to read.
    return resource.status.outcome ? [] : objects.observe(Pods, resource.metadata.namespace);
  },
  container: () => CONTAINER,
  diagnose: ({ cloud, cluster }) => diagnoseGoogle(cloud, cluster.spec),
  async storedLog({ details }) {
    const { pod, log } = (await details.get<Evidence>(DETAILS.evidence)) ?? {};
    return pod === undefined ? undefined : { pod, log: log ?? '' };
  },
  redact: async (log, here) => (await readRedactor(here))(log),
});
