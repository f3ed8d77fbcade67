// The osls plugin that serverless.yml loads.
import type { AwsSettings } from '../../lib/client/stack.ts';
import { kinds } from '../../lib/kinds/index.ts';
import { describeChanges, type Deployment, planDeployment, refuseStrandedKinds } from './deployment.ts';
import { readDeployed } from './deployed.ts';
import { serverlessFunctions } from './functions.ts';
import type { Template } from './names.ts';
import { namedParameters } from './options.ts';

interface Osls {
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

export default class LullplanePlugin {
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
    'after:package:finalize': () => {
      const template = this.#osls.service.provider.compiledCloudFormationTemplate;
      if (this.#deployment?.deployed) console.error(describeChanges(this.#deployment, template));
    },
  };

  constructor(osls: Osls) {
    this.#osls = osls;
  }

  async #plan({ resolveConfigurationProperty }: Variable): Promise<Deployment> {
    const { commands, options } = this.#osls.processedInput;
    const provider = this.#osls.getProvider('aws');
    const inFile = await Promise.all(
      ['default', provider.getStage()].map((section) => resolveConfigurationProperty(['params', section])),
    );
    const named = namedParameters(inFile, options.param);
    // Packaging needs no account.
    if (commands[0] !== 'deploy') return planDeployment(kinds, named);

    const [stack, aws] = [provider.naming.getStackName(), await provider.getAwsSdkV3Config()];
    const deployment = planDeployment(kinds, named, await readDeployed(stack, aws));
    if (deployment.deployed && options.package)
      throw new Error(`a package knows nothing of the parameters that ${stack} has; deploy without --package`);
    await refuseStrandedKinds(deployment, stack, aws);
    return deployment;
  }
}
