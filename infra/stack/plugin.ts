// Gives osls a stack's functions and resources.
import { messageOf } from '../../lib/api/values.ts';
import { type AwsSettings, findStack, tableOf } from '../../lib/client/stack.ts';
import { publishCatalog } from '../../lib/cluster/catalog.ts';
import { kindsOf } from '../../lib/kinds/cluster/definition.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import type { Stack } from '../../lib/kit/stack.ts';
import { describeChanges, type Deployment, planDeployment, refuseStrandedKinds } from './deployment.ts';
import { makeIncludable, rolesOf } from './includable.ts';
import { readDeployed } from './deployed.ts';
import { serverlessFunctions } from './functions.ts';
import type { Template } from './names.ts';
import { namedParameters } from './options.ts';

export interface Osls {
  processedInput: { commands: string[]; options: { param?: string[]; package?: string } };
  service: { resources?: object; provider: { compiledCloudFormationTemplate: Template } };
  classes: { Error: new (message: string) => Error };
  getProvider(name: 'aws'): {
    naming: { getStackName(): string };
    getStage(): string;
    getAwsSdkV3Config(): Promise<AwsSettings>;
  };
}

interface Variable {
  resolveConfigurationProperty: (path: string[]) => Promise<Record<string, unknown> | null>;
}

export const pluginFor = (stack: Stack): new (osls: Osls) => object =>
  class Lullplane extends StackPlugin {
    constructor(osls: Osls) {
      super(osls, kindsOf(stack));
    }
  };

class StackPlugin {
  readonly #kinds: readonly KindDefinition[];
  readonly #osls: Osls;
  #deployment: Deployment | undefined;

  readonly configurationVariablesSources = {
    lullplane: {
      resolve: async (variable: Variable) => {
        // osls prints any other error as one of its own bugs.
        this.#deployment = await this.#plan(variable).catch((error: Error) => {
          throw new this.#osls.classes.Error(error.message);
        });
        return { value: serverlessFunctions(this.#deployment.options) };
      },
    },
  };

  readonly hooks = {
    // Not as a variable, in which osls would fill in any ${…} of a schedule's manifest.
    initialize: () => void (this.#osls.service.resources = this.#deployment?.resources),
    'before:aws:package:finalize:saveServiceState': () => this.#finishTemplate(),
    'after:deploy:deploy': () => this.#publishCatalog(),
    'after:package:finalize': () => {
      const template = this.#osls.service.provider.compiledCloudFormationTemplate;
      if (this.#deployment?.deployed) console.error(describeChanges(this.#deployment, template));
    },
  };

  constructor(osls: Osls, kinds: readonly KindDefinition[]) {
    this.#osls = osls;
    this.#kinds = kinds;
  }

  #finishTemplate(): void {
    const template = this.#osls.service.provider.compiledCloudFormationTemplate;
    const boundary = this.#deployment?.options.permissionsBoundary;
    if (this.#osls.processedInput.commands[0] === 'package')
      makeIncludable(template, this.#osls.getProvider('aws').naming.getStackName(), boundary);
    else if (boundary) for (const { Properties } of rolesOf(template)) Properties.PermissionsBoundary = boundary;
  }

  /** So that clients know a new kind at once. The stack is deployed by now, so a failure here is none of the deployment. */
  async #publishCatalog(): Promise<void> {
    const provider = this.#osls.getProvider('aws');
    try {
      const aws = await provider.getAwsSdkV3Config();
      const outputs = await findStack(provider.naming.getStackName(), aws);
      const deployed = this.#kinds.filter(({ kind }) => outputs.Kinds.split(',').includes(kind));
      await publishCatalog(tableOf(outputs, aws), deployed);
    } catch (error) {
      console.error(`The stack will publish its catalog within a minute, as this command cannot: ${messageOf(error)}`);
    }
  }

  async #plan({ resolveConfigurationProperty }: Variable): Promise<Deployment> {
    const { commands, options } = this.#osls.processedInput;
    const provider = this.#osls.getProvider('aws');
    const inFile = await Promise.all(
      ['default', provider.getStage()].map((section) => resolveConfigurationProperty(['params', section])),
    );
    const named = namedParameters(inFile, options.param);
    // Packaging needs no account.
    if (commands[0] !== 'deploy') return planDeployment(this.#kinds, named);

    const [stack, aws] = [provider.naming.getStackName(), await provider.getAwsSdkV3Config()];
    const deployment = planDeployment(this.#kinds, named, await readDeployed(stack, aws));
    if (deployment.deployed && options.package)
      throw new Error(`a package knows nothing of the parameters that ${stack} has; deploy without --package`);
    await refuseStrandedKinds(deployment, stack, aws);
    return deployment;
  }
}
