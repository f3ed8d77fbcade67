// The requests that the console's page makes.
import { type Context, Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import * as z from 'zod';
import { DnsLabel, DnsSubdomain } from '../api/kubernetes.ts';
import { check, formatProblem } from '../api/problems.ts';
import { FLEET, keyOf, refOf, type ResourceRef } from '../api/resource.ts';
import type { Lullplane } from '../client/client.ts';
import type { Mirror } from '../client/mirror.ts';
import { readActivity, TRANSITION_STATES } from './activity.ts';
import { type Fleet, RESOURCE_STATES } from './fleet.ts';
import { ResourcePages } from './resource.ts';
import { parseSearch } from './search.ts';
import { CHANGES, type StackView, TOKEN_HEADER } from './shapes.ts';

/** With the page's two seconds between requests, a stack that hangs is told of within ten. */
const READ_SECONDS = 4;
const COMMAND = { timeoutMs: 30_000 };
const MAX_HISTORY = 100_000;

const count = (most: number) => z.coerce.number().int().min(0).max(most);
const Listing = z.object({
  q: z.string().max(1000).default(''),
  page: count(1e6).default(1),
  order: z.enum(['urgent', 'newest']).default('urgent'),
  from: count(1e11).optional(),
  after: count(1e11).optional(),
});
const LogQuery = z.object({ pod: DnsSubdomain, container: DnsLabel.optional(), previous: z.stringbool().optional() });
const ChangeRequest = z.strictObject({
  change: z.enum(CHANGES),
  /** As the person saw it when they were asked to confirm. */
  generation: z.int().min(1),
  toGeneration: z.int().min(1).optional(),
  confirm: z.string().min(1).max(200).optional(),
});

const refuse = (status: 400 | 403 | 504, message: string) => new HTTPException(status, { message });

function parsed<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const { value, problems } = check(schema, input);
  if (problems) throw refuse(400, problems.map(formatProblem).join('; '));
  return value;
}

/** The resource that an address names. */
export function refIn(client: Lullplane, key = ''): ResourceRef {
  const ref = refOf(key);
  const isName = (name: string) => DnsSubdomain.safeParse(name).success;
  const { cluster, namespace = 'none', name } = ref;
  if (keyOf(ref) !== key || ![name, namespace].every(isName) || !(cluster === FLEET || isName(cluster)))
    throw refuse(400, `"${key}" is no resource's key, which has the form CLUSTER/KIND/NAMESPACE/NAME`);
  if (!client.kinds.find(ref.kind)) throw refuse(400, `this stack has no kind "${ref.kind}"`);
  return client.resolve(ref);
}

function inTime<T>(reading: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const late = () => reject(refuse(504, `the stack has not answered for ${READ_SECONDS} seconds`));
    const timer = setTimeout(late, READ_SECONDS * 1000);
    void reading.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Changes need `token`; without one, none is allowed. */
export function api(client: Lullplane, mirror: Mirror, fleet: Fleet, token: string | undefined): Hono {
  const pages = new ResourcePages(client);
  const refFor = (c: Context) => refIn(client, c.req.query('key'));
  const allowsChanges = (c: Context) => token !== undefined && c.req.header(TOKEN_HEADER) === token;
  const searchOf = (text: string, states: string[]) =>
    parseSearch(text, { states, kindNamed: (name) => client.kinds.find(name)?.kind });

  return new Hono()
    .get('/stack', (c) => {
      const kinds = (client.kinds.catalog ?? client.kinds.code).map(({ kind }) => kind).toSorted();
      return c.json({ stack: client.stack, allowsChanges: allowsChanges(c), kinds } satisfies StackView);
    })
    .get('/resources', async (c) => {
      const { q, page, order } = parsed(Listing, c.req.query());
      return c.json(await inTime(fleet.list(searchOf(q, RESOURCE_STATES), page, order)));
    })
    .get('/clusters', async (c) => c.json(await inTime(fleet.clusters(parsed(Listing, c.req.query()).page))))
    .get('/activity', async (c) => {
      const { q, from, after } = parsed(Listing, c.req.query());
      return c.json(await inTime(readActivity(mirror, searchOf(q, TRANSITION_STATES), { from, after })));
    })
    .get('/resource', async (c) => c.json((await inTime(pages.view(refFor(c)))) ?? null))
    .get('/history', async (c) => {
      const wanted = parsed(count(MAX_HISTORY).min(1), c.req.query('count'));
      return c.json(await inTime(pages.history(refFor(c), wanted)));
    })
    .get('/revisions', async (c) => c.json(await inTime(pages.revisions(refFor(c)))))
    .get('/objects', async (c) => c.json(await client.objects(refFor(c), COMMAND)))
    .get('/logs', async (c) =>
      c.json(await client.logs(refFor(c), { ...parsed(LogQuery, c.req.query()), tailLines: 500, ...COMMAND })),
    )
    .post('/change', async (c) => {
      if (!allowsChanges(c))
        throw refuse(403, 'changes need "lullplane console --allow-changes", opened at the address that it prints');
      const body: unknown = await c.req.json().catch(() => undefined);
      const { change, generation, toGeneration, confirm } = parsed(ChangeRequest, body);
      const options = { ...COMMAND, ifGeneration: generation, toGeneration, confirm };
      return c.json(await client[change](refFor(c), options));
    });
}
