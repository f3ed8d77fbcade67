// Sends an import and follows it. In a checkout, after `npm install` and `eval "$(npx lullplane sandbox env)"`,
// run it on Node.js 24 with `node examples/producer.ts`.
import { Lullplane } from 'lullplane';

const lullplane = await Lullplane.connect();

const { resource, result } = await lullplane.apply(
  {
    kind: 'Import',
    metadata: { generateName: 'orders-' },
    spec: { clusterName: 'shop', source: { uri: 's3://dumps/shop/' } },
  },
  // An id from your own request makes sending it twice harmless.
  { id: process.argv[2] ?? 'order-7f3a' },
);
console.log(`${resource.name}: ${result}`);

const finished = await lullplane.wait(resource, { timeoutMs: 600_000 });
console.log(`${resource.name}: ${finished?.status.phase}`);
