// Onboarding a cluster.
import { readFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import { type ClusterSpec, Provider, RESUME } from '../../api/cluster.ts';
import { formatProblem } from '../../api/problems.ts';
import { CLUSTER_KIND } from '../../api/resource.ts';
import { storeKubeconfig } from '../../client/clusters.ts';
import { tenantPolicy } from '../../client/tenant-policy.ts';
import { validateManifest } from '../../client/validate.ts';
import { summaryOf } from '../../cluster/catalog.ts';
import { rbacObjects, type RbacOptions, rulesBySettings } from '../../cluster/rbac.ts';
import { UsageError } from '../errors.ts';
import { readManifests } from '../files.ts';
import { connect, fileOption, type Flags, kindNamed, localKinds, onRun, parseList, timeoutOption } from '../options.ts';
import { report, type WaitFlags } from '../outcomes.ts';
import { formatYaml, printData } from '../print.ts';

interface AddFlags extends WaitFlags {
  eks?: string;
  region?: string;
  roleArn?: string;
  externalId?: string;
  gke?: string;
  dnsEndpoint?: boolean;
  audience?: string;
  googleServiceAccount?: string;
  kubeconfig?: string;
  proxyUrl?: string;
  provider?: string;
}

interface RbacFlags {
  filename?: string[];
  kinds?: string[];
  namespaces?: string[];
  group: string;
  user?: string;
  serviceAccount?: string;
}

export function addClusterCommands(program: Command): void {
  const cluster = program.command('cluster').description('onboard a cluster');

  const rbac = cluster
    .command('rbac')
    .description('print the least RBAC that Lullplane needs, for kubectl apply')
    .option('--kinds <kinds>', 'comma-separated; all by default', parseList)
    .option('--namespaces <names>', 'comma-separated; all by default', parseList)
    .option('--group <name>', "bind to this group, as named in an EKS access entry's kubernetesGroups", 'lullplane')
    .addOption(
      new Option('--user <name>', 'bind to this user, such as a Google service account').conflicts('serviceAccount'),
    )
    .option('--service-account <namespace/name>', 'bind to this Kubernetes service account')
    .addOption(fileOption());
  rbac.addHelpText(
    'after',
    "\nA Bundle's rights follow the settings of a Cluster: the one in -f, or else the registered --cluster.",
  );
  onRun<RbacFlags>(rbac, async (_args, flags) => {
    // A cluster can be prepared before there is a stack.
    const hasStack = flags.stack ?? process.env.LULLPLANE_STACK;
    const kinds = hasStack ? ((await connect(flags)).kinds.catalog ?? []) : (await localKinds()).map(summaryOf);
    const chosen = flags.kinds ? [CLUSTER_KIND, ...flags.kinds].map((name) => kindNamed(kinds, name)) : kinds;
    const namespaces = flags.namespaces ?? (flags.namespace ? [flags.namespace] : undefined);
    const local = await localKinds();
    const settled = local.filter((each) => each.rbacFor !== undefined && chosen.some(({ kind }) => kind === each.kind));
    const given = settled.length > 0 ? await clusterFor(flags, hasStack !== undefined) : undefined;
    const bySettings = new Map(
      settled.map((kind) => [kind.kind, rulesBySettings(kind, (given?.spec as ClusterSpec | undefined)?.settings)]),
    );
    const [empty] = [...bySettings].find(([, rules]) => rules.length === 0) ?? [];
    if (empty && flags.kinds)
      console.error(
        `warning: ${empty} gets its rights from a Cluster's settings.${empty}; name a Cluster that has them with --cluster or -f`,
      );
    // A role for each kind, so that granting one kind later takes nothing from the others.
    const objects = [...new Set(chosen)].flatMap((kind) =>
      rbacObjects([...kind.rbac, ...(bySettings.get(kind.kind) ?? [])], {
        subject: subjectOf(flags),
        namespaces,
        name: `lullplane-${kind.kind.toLowerCase()}`,
      }),
    );
    console.log(objects.map(formatYaml).join('\n---\n'));
  });

  const policy = cluster
    .command('policy <names...>')
    .description("print the IAM policy with which a tenant reads its own namespaces' resources on these clusters")
    .requiredOption('--namespaces <names>', 'comma-separated; "*" matches any text', parseList);
  onRun<{ namespaces: string[] }>(policy, async (names, flags) => {
    printData(tenantPolicy((await connect(flags)).outputs, names, flags.namespaces), 'json');
  });

  const resume = cluster
    .command('resume <names...>')
    .description('let a stack that was attached to an existing table change these clusters');
  onRun(resume, async (names, flags) => {
    const client = await connect(flags);
    for (const name of names) {
      await client.retry({ kind: CLUSTER_KIND, name }, { confirm: RESUME });
      console.log(`cluster/${name} resumed`);
    }
  });

  const add = cluster
    .command('add <name>')
    .description('register a cluster, or change how a registered one is reached')
    .option('--eks <name>', 'an EKS cluster')
    .option('--region <region>', 'where the cluster is')
    .option('--role-arn <arn>', 'for EKS in another account')
    .option('--external-id <id>', "that role's external id")
    .option('--gke <project/location/name>', 'a GKE cluster')
    .option('--dns-endpoint', "use GKE's DNS endpoint")
    .option('--audience <provider>', 'the workload identity pool provider, //iam.googleapis.com/…')
    .option('--google-service-account <email>', 'a service account to impersonate')
    .option('--kubeconfig <file>', "any cluster: the file's current context is stored in Secrets Manager")
    .option('--proxy-url <url>', 'a proxy in front of the API server')
    .addOption(new Option('--provider <type>', 'where it runs').choices(Provider.shape.type.options))
    .option('--no-wait', 'do not wait until it answers')
    .addOption(timeoutOption('60s'));
  onRun<AddFlags>(add, async ([name = ''], flags) => {
    const spec = specOf(name, flags);
    const manifest = { kind: CLUSTER_KIND, metadata: { name }, spec };
    const { problems } = validateManifest(JSON.parse(JSON.stringify(manifest)));
    if (problems) throw new UsageError(problems.map(formatProblem).join('; '));
    const kubeconfig = flags.kubeconfig && (await readFile(flags.kubeconfig, 'utf8'));

    const client = await connect(flags);
    if (kubeconfig !== undefined) spec.connection.kubeconfigSecret = await storeKubeconfig(client, name, kubeconfig);
    const target = { kind: CLUSTER_KIND, name } as const;
    // A patch keeps an existing Cluster's access rules, policy and settings.
    const existing = await client.get(target);
    const type = flags.provider ?? existing?.spec.provider?.type ?? spec.provider?.type;
    const outcome = existing
      ? await client.patch(target, { spec: { ...spec, provider: type && { ...spec.provider, type } } })
      : await client.apply(manifest as never, { ifGeneration: 0 });
    // A new generation, so that the wait is for the new credential.
    if (outcome.result === 'Unchanged') await client.retry(target);
    await report(client, [outcome], flags);
  });
}

/** Nothing for a cluster that is not registered yet. */
async function clusterFor(flags: Flags & RbacFlags, hasStack: boolean): Promise<{ spec: unknown } | undefined> {
  const name = flags.cluster ?? process.env.LULLPLANE_CLUSTER;
  if (!flags.filename) return name && hasStack ? (await connect(flags)).get({ kind: CLUSTER_KIND, name }) : undefined;
  const sources = await readManifests({ filename: flags.filename });
  const all = sources.flatMap(({ defaulted }) => (defaulted?.kind === CLUSTER_KIND ? defaulted : []));
  const [only, ...others] = all.filter(({ metadata }) => metadata.name === (flags.cluster ?? metadata.name));
  if (!only || others.length > 0) throw new UsageError('-f must hold one Cluster, or the one that --cluster names');
  return only;
}

function subjectOf({ group, user, serviceAccount }: RbacFlags): RbacOptions['subject'] {
  if (user) return { kind: 'User', name: user };
  if (!serviceAccount) return { kind: 'Group', name: group };
  const [namespace, name] = serviceAccount.split('/');
  if (!namespace || !name) throw new UsageError('--service-account takes namespace/name');
  return { kind: 'ServiceAccount', namespace, name };
}

/** `null` stands for absent, and in a patch removes the earlier way in. */
function specOf(name: string, flags: AddFlags) {
  const { eks, gke, kubeconfig, region, audience } = flags;
  if ([eks, gke, kubeconfig].filter(Boolean).length !== 1)
    throw new UsageError('give exactly one of --eks, --gke and --kubeconfig');
  if (eks && !region) throw new UsageError('--eks needs --region');
  if (gke && !audience) throw new UsageError('--gke needs --audience');
  const [project, location, gkeName] = gke?.split('/') ?? [];
  const type = flags.provider ?? (eks && 'eks') ?? (gke && 'gke');
  const dependencies = [
    ['--role-arn', flags.roleArn, '--eks', eks],
    ['--external-id', flags.externalId, '--role-arn', flags.roleArn],
    ['--dns-endpoint', flags.dnsEndpoint, '--gke', gke],
    ['--google-service-account', flags.googleServiceAccount, '--audience', audience],
    ['--region', region, '--provider', type],
  ] as const;
  for (const [flag, given, needed, present] of dependencies)
    if (given && !present) throw new UsageError(`${flag} needs ${needed}`);
  return {
    connection: {
      eks: eks ? { name: eks, region, roleArn: flags.roleArn ?? null, externalId: flags.externalId ?? null } : null,
      gke: gke ? { project, location, name: gkeName, dnsEndpoint: flags.dnsEndpoint ?? false } : null,
      kubeconfigSecret: kubeconfig ? name : null,
      proxyUrl: flags.proxyUrl ?? null,
    },
    googleIdentity: audience && { audience, serviceAccount: flags.googleServiceAccount ?? null },
    provider: type ? { type, region } : undefined,
  };
}
