// `scale`, `set image` and `restart` as strategic patches. Pure.
import type { Edit, Edits } from '../api/catalog.ts';
import { type Checked, unknownName } from '../api/problems.ts';
import { isRecord } from '../api/values.ts';

export type { Edits };

/** Without a `part`, the value is for the resource as a whole. */
export type Assignment = { part?: string; value: unknown };

const refusal = (message: string) => ({ problems: [{ path: '', message }] });

function sectionPatch(sections: string[], field: string, assignments: Assignment[]): Checked<Record<string, unknown>> {
  const spec: Record<string, unknown> = {};
  for (const { part, value } of assignments) {
    if (part === undefined) return refusal(`name the part: one of ${sections.join(', ')}`);
    if (!sections.includes(part)) return refusal(unknownName('part', part, sections));
    spec[part] = { [field]: value };
  }
  return { value: { spec } };
}

/** The patch that makes an edit to a resource with this `spec`. */
export function editPatch(
  { kind, edits }: { kind: string; edits?: Edits },
  edit: Edit,
  spec: unknown,
  assignments: Assignment[],
): Checked<Record<string, unknown>> {
  const field = edits?.[edit];
  if (!field) return refusal(`${kind} does not support "${edit === 'image' ? 'set image' : edit}"`);
  const { parts, sections } = edits;
  if (sections) return sectionPatch(sections, field, assignments);
  const [first] = assignments;
  if (!parts) {
    return assignments.length > 1 || first?.part !== undefined
      ? refusal(`a ${kind} has no parts to name`)
      : { value: { spec: { [field]: first?.value } } };
  }

  const listed: unknown = isRecord(spec) && spec[parts.list];
  const items = Array.isArray(listed) ? listed.filter(isRecord) : [];
  const names = items.map((item) => String(item[parts.key]));
  const unknown = assignments.find(({ part }) => part !== undefined && !names.includes(part))?.part;
  if (unknown !== undefined) return refusal(unknownName(parts.noun, unknown, names));

  const restartsOnlyByName = (item: Record<string, unknown>) =>
    Object.entries(parts.restartOnlyByName ?? {}).some(([key, values]) => values.includes(String(item[key])));
  const all = edit === 'restart' ? names.filter((_, at) => !restartsOnlyByName(items[at] ?? {})) : [];
  const changed = assignments.flatMap(({ part, value }) =>
    (part === undefined ? all : [part]).map((name) => ({ [parts.key]: name, [field]: value })),
  );
  return changed.length < assignments.length
    ? refusal(`name the ${parts.noun}: one of ${names.join(', ')}`)
    : { value: { spec: { [parts.list]: changed } } };
}
