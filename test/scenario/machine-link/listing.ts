const PAGE_SIZE = 1000;

const instanceXml = (index) => `<item><instanceId>i-${index.toString(16).padStart(17, '0')}</instanceId>
  <instanceState><code>16</code><name>running</name></instanceState><launchTime>2020-01-01T00:00:00.000Z</launchTime>
  <placement><availabilityZone>us-east-1a</availabilityZone></placement><tagSet>
  <item><key>kubernetes.io/cluster/prod</key><value>owned</value></item>
  <item><key>karpenter.sh/provisioner-name</key><value>default</value></item></tagSet></item>`;

/** Answers DescribeInstances with more instances than the emulator could hold. */
export function generatedListing(world, count: number) {
  const listing = { count, pages: 0, failingPage: -1 };
  world.lambdas.interceptors.push(({ operation, body }) => {
    if (operation !== 'DescribeInstances') return undefined;
    const query = new URLSearchParams(body);
    const [page, total] = [
      Number(query.get('NextToken')),
      query.get('Filter.1.Name') === 'tag-key' ? listing.count : 0,
    ];
    listing.pages += 1;
    if (page === listing.failingPage)
      return {
        status: 400,
        headers: {},
        body: '<Response><Errors><Error><Code>InvalidPaginationToken</Code><Message>expired</Message></Error></Errors></Response>',
      };
    const instances = Array.from({ length: Math.min(PAGE_SIZE, total - page * PAGE_SIZE) }, (_, index) =>
      instanceXml(page * PAGE_SIZE + index),
    );
    const next = (page + 1) * PAGE_SIZE < total ? `<nextToken>${page + 1}</nextToken>` : '';
    return {
      status: 200,
      headers: {},
      body: `<DescribeInstancesResponse><reservationSet><item><instancesSet>${instances.join('')}</instancesSet></item></reservationSet>${next}</DescribeInstancesResponse>`,
    };
  });
  return listing;
}
