// The Secrets and ConfigMaps that a group's pods read: fetched, and copied into its own namespace.
import pMap from 'p-map';
import { ConfigMaps, DaemonSets, Deployments, type ObjectType, Secrets, StatefulSets } from '../../../kit/index.ts';
import { type Group, metadataOf, type Piece, piece } from '../group.ts';
import { type Input, inputId, inputsOf, keysInUse, type Source } from '../inputs.ts';
import type { Here } from './observe.ts';

const typeOfInput = ({ kind }: Input): ObjectType<unknown> => (kind === 'Secret' ? Secrets : ConfigMaps);

export const statedInputs = ({ spec }: Group): Input[] => inputsOf([spec.services, spec.defaults?.podPatch]);

/** A group's own namespace does not exist before the group, so its inputs come from the resource's namespace. */
const needsCopies = ({ spec, home, namespace }: Group) => !spec.projectNamespace && home !== namespace;

/** Fills `group.found.sources`, and returns the copies to apply. */
export async function readSources({ kube, objects }: Here, group: Group): Promise<Piece[]> {
  const { spec, found } = group;
  const copies = needsCopies(group);
  const stated = statedInputs(group).filter(
    ({ reachesContainers }) => copies || (spec.restartOnChange && reachesContainers),
  );
  // A service that waits for another keeps its pods, and they need their keys.
  const running = [Deployments, DaemonSets, StatefulSets].flatMap((type) => found.seen.all<{ spec?: object }>(type));
  const inputs = inputsOf([spec.services, spec.defaults?.podPatch, running.map((workload) => workload.spec)], (each) =>
    stated.some((input) => inputId(input) === inputId(each)),
  );

  const read = async (input: Input): Promise<Piece[]> => {
    const type = typeOfInput(input);
    const readIn = (namespace: string): Promise<Source | undefined> => kube.get(type, { namespace, name: input.name });
    const source = await readIn(copies ? group.home : group.namespace);
    if (source) found.sources.set(inputId(input), source);
    if (!copies) return [];
    const metadata = metadataOf(group, input.name);
    // Losing the source must not take an earlier copy from running pods.
    objects.keep(type, metadata);
    if (!source) {
      // Such as a certificate that cert-manager puts beside the pods.
      const local = spec.restartOnChange ? await readIn(group.namespace) : undefined;
      if (local && !objects.owns(local)) found.sources.set(inputId(input), local);
      return [];
    }
    const content =
      type === Secrets
        ? { type: input.keys === 'all' ? source.type : 'Opaque' }
        : { binaryData: source.binaryData && keysInUse(input, source.binaryData) };
    return [piece(type, metadata, { ...content, data: keysInUse(input, source.data) })];
  };
  return (await pMap(inputs, read, { concurrency: 8 })).flat();
}
