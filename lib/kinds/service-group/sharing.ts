// The Service, and its Istio objects, that groups in one project namespace have in common. Each group's own Service
// carries its share, so one list shows who needs what. Pure.
import mergePatch from 'json-merge-patch';
import * as z from 'zod';
import { canonicalJson, groupBy, type Live, type ObjectType } from '../../kit/index.ts';
import type { Group, Piece } from './group.ts';
import { type Exposure, MESH_LEVELS, type MeshLevel, renderMesh, renderService } from './render/network.ts';
import { Port } from './schema.ts';

export const SHARED_LABEL = 'lullplane.io/shared';
const SHARE_ANNOTATION = 'lullplane.io/share';

const Share = z.object({
  app: z.string(),
  group: z.string(),
  since: z.string(),
  ports: z.array(Port),
  mesh: z.enum(MESH_LEVELS),
});
export type Share = z.infer<typeof Share>;

export interface Existing {
  type: ObjectType<unknown>;
  live: Live<{ spec?: object }>;
}

export function withShare({ id, home, createdAt }: Group, exposure: Exposure, mesh: MeshLevel): Exposure {
  const share: Share = {
    app: exposure.selector.app ?? '',
    group: `${home}/${id}`,
    since: createdAt,
    ports: exposure.ports,
    mesh,
  };
  return { ...exposure, metadata: { ...exposure.metadata, annotations: { [SHARE_ANNOTATION]: canonicalJson(share) } } };
}

export function shareOf({ metadata }: Piece['object']): Share | undefined {
  const text = metadata.annotations?.[SHARE_ANNOTATION];
  if (!text || metadata.deletionTimestamp) return undefined;
  try {
    return Share.parse(JSON.parse(text));
  } catch {
    // Edited by hand; its group puts it right.
    return undefined;
  }
}

/** For each service name, the oldest group first. */
export const sharesByApp = (shares: Share[]): Map<string, Share[]> =>
  groupBy(
    shares.toSorted((a, b) => (a.since + a.group < b.since + b.group ? -1 : 1)),
    ({ app }) => app,
  );

/** The oldest group's ports, and the weakest mesh level, as a stronger one would cut off some pods; see `tlsClashes`. */
export function renderShared(namespace: string, shares: Map<string, Share[]>): Piece[] {
  return [...shares].flatMap(([app, same]) => {
    const metadata = { namespace, name: app, labels: { app, [SHARED_LABEL]: 'true' } };
    const exposure = { metadata, selector: { app }, ports: same[0]?.ports ?? [] };
    const level = MESH_LEVELS.find((candidate) => same.some(({ mesh }) => mesh === candidate)) ?? 'none';
    return [renderService(exposure), ...renderMesh(exposure, level)];
  });
}

export function portConflicts({ id, home }: Group, shares: Map<string, Share[]>): string[] {
  return [...shares].flatMap(([app, [oldest, ...others]]) => {
    const ours = others.find(({ group }) => group === `${home}/${id}`);
    return oldest && ours && canonicalJson(ours.ports) !== canonicalJson(oldest.ports)
      ? [
          `Service ${app} has the ports of the older group ${oldest.group}: ${oldest.ports.map(({ port, protocol }) => `${port}/${protocol}`).join(', ')}`,
        ]
      : [];
  });
}

/** The shared Services of this group on which some groups demand mutual TLS and others do not. */
export function tlsClashes({ id, home }: Group, shares: Map<string, Share[]>) {
  return [...shares].flatMap(([app, same]) => {
    const ours = same.find(({ group }) => group === `${home}/${id}`);
    const isMutual = ours?.mesh === 'mutualTls';
    const other = ours && same.find(({ mesh }) => (mesh === 'mutualTls') !== isMutual);
    const note = `is shared with the group ${other?.group}, which ${isMutual ? 'does not ask' : 'asks'} for mutual TLS; give both the same trafficSecurity`;
    return other ? [{ app, isMutual, note }] : [];
  });
}

/** The merge patch that makes a live spec as rendered; nothing if it is. A Service keeps what the server allocated. */
export function specPatch({ type, object }: Piece, live: Existing['live']): object | undefined {
  const wanted = object.spec ?? {};
  const fields = Object.entries(live.spec ?? {}).filter(([field]) => type.kind !== 'Service' || field in wanted);
  const actual = Object.fromEntries(fields);
  return canonicalJson(actual) === canonicalJson(wanted) ? undefined : mergePatch.generate(actual, wanted);
}
