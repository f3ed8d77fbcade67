// Holds requests and replies against DM's own OpenAPI document: dm/openapi/spec/dm.yaml in pingcap/tiflow.
import { globSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { Ajv } from 'ajv';
import { parse } from 'yaml';

const FOLDER = process.env.LULLPLANE_DM_OPENAPI ?? resolve(import.meta.dirname, '../../../upstream/tiflow');

/** One for each version of DM. They are not part of this repository, and nothing is checked without them. */
export const DOCUMENTS = globSync(join(FOLDER, '*.yaml')).toSorted();

const withoutBody = (document, status: number) => {
  for (const operation of Object.values<any>(document.paths).flatMap((path) => Object.values<any>(path)))
    operation.responses[status] = { ...operation.responses[status], mayBeEmpty: true };
};

/** Where DM's source departs from its document, each as a change to the document. docs/kinds/dm-task.md lists them. */
export const DEPARTURES: Record<string, (document: any) => void> = {
  'more stages': ({ components }) =>
    components.schemas.TaskStage.enum.push('', 'InvalidStage', 'New', 'Pausing', 'Paused', 'Resuming', 'Stopping'),
  'null lists': ({ components }) => {
    for (const list of ['blocking_ddls', 'unresolved_groups'])
      components.schemas.SyncStatus.properties[list].nullable = true;
  },
  'no leader': (document) => withoutBody(document, 400),
  'a dead leader': (document) => withoutBody(document, 502),
};

/** The document allows any further field, and DM ignores it, so a misspelt one would pass. */
function closed(node) {
  if (Array.isArray(node)) return node.map(closed);
  if (typeof node !== 'object' || !node) return node;
  if (node.$ref) return { $ref: `dm${node.$ref}` };
  const inner = Object.fromEntries(Object.entries(node).map(([key, value]) => [key, closed(value)]));
  return node.properties ? { additionalProperties: false, ...inner } : inner;
}

/** Returns what the document has against a request and its answer. */
export function checkerOf(file: string, departures = Object.values(DEPARTURES)) {
  const original = parse(readFileSync(file, 'utf8'));
  for (const depart of departures) depart(original);
  const { paths, components } = closed(original);
  const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema({ components }, 'dm');
  const bodyProblems = (what: string, declared, body) => {
    const schema = declared?.content?.['application/json']?.schema;
    if (body === undefined)
      return schema && !declared.mayBeEmpty && declared.required !== false ? [`${what} has no body`] : [];
    if (!schema) return [`${what} has a body`];
    const isValid = ajv.validate(schema, JSON.parse(JSON.stringify(body)));
    return isValid
      ? []
      : ajv.errors!.map((error) => `${what}${error.instancePath} ${error.message} ${JSON.stringify(error.params)}`);
  };

  return (
    { method, url, body }: { method: string; url: string; body?: unknown },
    [status, reply]: [number, unknown?],
  ) => {
    const { pathname, searchParams } = new URL(url, 'http://dm-master');
    const template = Object.keys(paths).find((path) =>
      new RegExp(`^${path.replaceAll(/\{.*?\}/g, '[^/]+')}$`).test(pathname),
    );
    const operation = template && paths[template][method.toLowerCase()];
    const problems: string[] = operation
      ? [
          ...[...searchParams.keys()]
            .filter((key) => !operation.parameters?.some(({ name }) => name === key))
            .map((key) => `has no parameter ${key}`),
          ...bodyProblems('the request', operation.requestBody, body),
          ...(operation.responses[status]
            ? bodyProblems('the reply', operation.responses[status], reply)
            : [`never answers ${status}`]),
        ]
      : ['is no operation'];
    return problems.map((problem) => `${basename(file)}: ${method} ${pathname}: ${problem}`);
  };
}

let checkers: ReturnType<typeof checkerOf>[] | undefined;

/** From now on, whatever passes the stand-in and does not fit the documents fails the scenario. */
export function holdToDocuments({ observers, violations }) {
  checkers ??= DOCUMENTS.map((file) => checkerOf(file));
  observers.push((request, answer) => {
    // Neither dmctl's gateway nor a master without the OpenAPI is the document's subject.
    if (request.url.startsWith('/apis/') || typeof answer[1] === 'string') return;
    violations.push(...checkers!.flatMap((check) => check(request, answer)));
  });
}
