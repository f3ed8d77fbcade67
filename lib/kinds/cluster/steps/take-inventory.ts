import { rethrowBug } from '../../../api/bugs.ts';
import { messageOf, secondsSince, timestamp } from '../../../api/values.ts';
import type { KindDefinition } from '../../../kit/kind.ts';
import type { Report, StepContext } from '../../../kit/step.ts';
import { Nodes, Pods } from '../../../kube/builtin.ts';
import { demandOf, totalDemand } from '../../../kube/demand.ts';
import { hasStatus } from '../../../kube/errors.ts';
import type { Kube } from '../../../kube/kube.ts';
import { capacityOf, NODE_DETAIL, type NodeRecord, nodeRecord } from '../capacity.ts';
import type { cluster } from '../definition.ts';

type Inventory = Pick<Report<typeof cluster>, 'status' | 'conditions'>;

/** Pods are by far the largest thing to read, and only `describe` shows what they ask for. */
const POD_INTERVAL_SECONDS = 6 * 3600;

/** Each node lists its images, whose digests do not compress, so many of them are read less often. */
const MANY_NODES = 50;
const NODE_INTERVAL_SECONDS = 900;

/** Never fails the Cluster: what cannot be read keeps its last value, and a condition says why. */
export async function takeInventory(context: StepContext<typeof cluster>): Promise<Inventory> {
  const { kube, details, resource, now, wasAsked } = context;
  let { podsReadAt, nodesReadAt } = resource.status;
  const readsPods = wasAsked || !podsReadAt || secondsSince(podsReadAt, now) >= POD_INTERVAL_SECONDS;
  const failures: unknown[] = [];
  const noteFailure = (error: unknown) => {
    rethrowBug(error);
    return void failures.push(error);
  };
  const isDue = !nodesReadAt || secondsSince(nodesReadAt, now) >= NODE_INTERVAL_SECONDS;
  const readNodes = async () => {
    const found = await kube.listAs(Nodes, {}, nodeRecord);
    nodesReadAt = found.length > MANY_NODES ? timestamp(now) : undefined;
    return found.filter((node) => node !== undefined);
  };
  const [operators, nodes] = await Promise.all([
    installedOperators(kube, context.kinds).catch(noteFailure),
    readsPods || isDue ? readNodes().catch(noteFailure) : undefined,
  ]);
  const addDemand = async (bare: NodeRecord[]) => {
    if (!readsPods) return withEarlierDemand(await details.list<NodeRecord>(NODE_DETAIL), bare);
    const full = await withDemand(kube, bare);
    podsReadAt = timestamp(now);
    return full;
  };
  const records =
    nodes &&
    (await addDemand(nodes).catch((error: unknown) => {
      noteFailure(error);
      return hasStatus(error, 403) ? nodes : undefined;
    }));
  if (records) await details.replace(NODE_DETAIL, new Map(records.map((node) => [NODE_DETAIL + node.ip, node])));

  return {
    status: {
      podsReadAt,
      nodesReadAt,
      operators: operators ?? resource.status.operators,
      capacity: nodes ? capacityOf(nodes) : resource.status.capacity,
    },
    conditions: failures.slice(0, 1).map((error) => ({
      type: 'InventoryIncomplete',
      status: 'True',
      reason: hasStatus(error, 403) ? 'Forbidden' : 'ListFailed',
      message: messageOf(error),
    })),
  };
}

async function installedOperators(kube: Kube, kinds: readonly KindDefinition[]) {
  const types = kinds.flatMap(({ operators = {} }) => Object.entries(operators));
  return Object.fromEntries(
    await Promise.all(types.map(async ([name, type]) => [name, await kube.serves(type)] as const)),
  );
}

/** A node that has joined since has none yet. */
function withEarlierDemand(earlier: Map<string, NodeRecord>, nodes: NodeRecord[]): NodeRecord[] {
  return nodes.map((node) => {
    const { name, requests, limits } = earlier.get(NODE_DETAIL + node.ip) ?? {};
    return name === node.name ? { ...node, requests, limits } : node;
  });
}

async function withDemand(kube: Kube, nodes: NodeRecord[]): Promise<NodeRecord[]> {
  const unfinished = { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' };
  const pods = await kube.listAs(Pods, unfinished, ({ spec }) => ({ node: spec?.nodeName, ...demandOf(spec) }));
  const byNode = Map.groupBy(pods, ({ node }) => node);
  return nodes.map((node) => ({ ...node, ...totalDemand(byNode.get(node.name) ?? []) }));
}
