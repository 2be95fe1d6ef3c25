import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { execaSync } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratch, writeFiles } from "../support/cli";
import { dockerStandIn } from "../support/docker-stand-in";
import { read } from "../support/files";
import { projectOf, run } from "./support";

vi.setConfig({ testTimeout: 60_000 });

const projectWith = (script, files) =>
  projectOf('const lanes = [lane("test", { runsOn: hosted, steps: [sh`bash job.sh`] })];', {
    "job.sh": script,
    "model.py": "committed",
    ...files,
  });
const standIns = (...names) => ({
  PATH:
    scratch(Object.fromEntries(names.map((name) => [name, `#!/bin/bash\necho "real ${name} $*"`]))) +
    delimiter +
    process.env.PATH,
});

test("no spelling of a reset loses an edit, in a submodule either, and a lane's own clone is its own", async () => {
  const root = projectWith(`
    git -C kernels reset --hard
    git submodule foreach --recursive git clean -xfd
    git submodule update --init --force
    git submodule deinit --force --all
    git rm -rf .
    git read-tree -u --reset HEAD
    git checkout-index --all --force
    git commit --all --message=Format
    sudo git reset --hard
    git clone --quiet kernels clone && cd clone && echo edited > model.py && git checkout model.py`);
  const git = (...args) => execaSync("git", ["-c", "protocol.file.allow=always", ...args], { cwd: root }).stdout;
  git("submodule", "add", projectWith(""), "kernels");
  const edits = { "model.py": "edited", "kernels/model.py": "edited", "kernels/new.py": "untracked" };
  writeFiles(root, edits);
  const { exitCode, log } = await run(root, ["test"], standIns("sudo"));
  expect(exitCode, log).toBe(0);
  expect(log).not.toContain("real sudo");
  for (const [file, text] of Object.entries(edits)) expect(read(root, file), file).toBe(text);
  expect(git("rev-list", "--count", "HEAD")).toBe("1");
  expect(read(join(root, "clone"), "model.py")).toBe("committed");
});

test("nothing is pushed or posted, and no container cleans the working tree", async () => {
  const root = projectWith(`
    docker compose -f ci.yml push
    docker buildx --builder big b --push .
    docker buildx bake --set '*.output=type=registry'
    sudo -E docker push app:1
    docker run -v "$PWD:/src" app:1 sh -c 'rm -rf /src/*'
    gh api repos/acme/models/statuses/abc -f state=success
    gh api --method=DELETE repos/acme/models/issues/comments/1
    gh pr comment 1 --body passed
    gh api -X GET search/issues -f q=bug
    gh release download v1
    sudo nvidia-smi`);
  const { log } = await run(root, ["test"], standIns("docker", "gh", "sudo"));
  expect(log.match(/^real .*/gm), log).toEqual([
    "real docker buildx --builder big b --load .",
    "real gh api -X GET search/issues -f q=bug",
    "real gh release download v1",
    "real sudo nvidia-smi",
  ]);
});

test("other tools push no image and post no status, and still read", async () => {
  const root = projectWith(`
    podman push app:1
    podman system reset --force
    podman rmi 0123abcd
    podman rmi --all
    buildah push app:1 docker://registry.test/app:1
    buildah commit box docker://registry.test/app:1
    skopeo copy --all oci:app docker://registry.test/app:1
    crane cp app:1 registry.test/app:1
    crane append -f layer.tar -t registry.test/app:1
    oras manifest push registry.test/app:1 manifest.json
    apt-get clean
    url=$GITHUB_API_URL/repos/acme/models/statuses/abc
    curl -sS -H "Authorization: Bearer hush" -d '{"state":"success"}' "$url"
    curl -sSXPOST https://ghe.test/api/v3/repos/acme/models/issues/1/comments
    wget --post-data={} "$url"
    podman build -t app:2 . && podman rmi app:2
    podman ps -aq
    buildah from docker://registry.test/base:1
    skopeo copy docker://registry.test/app:1 oci:app
    crane digest app:1
    curl https://ghe.test/api/v3/repos/acme/models
    curl -d prompt http://localhost:8000/generate`);
  const { log } = await run(
    root,
    ["test"],
    standIns("podman", "buildah", "skopeo", "crane", "oras", "apt-get", "curl", "wget"),
  );
  expect(log.match(/^real .*/gm), log).toEqual([
    "real podman build -t app:2 .",
    "real podman rmi app:2",
    expect.stringMatching(/^real podman ps --filter label=lanewright.job=local-\w+ -aq$/),
    "real buildah from docker://registry.test/base:1",
    "real skopeo copy docker://registry.test/app:1 oci:app",
    "real crane digest app:1",
    "real curl https://ghe.test/api/v3/repos/acme/models",
    "real curl -d prompt http://localhost:8000/generate",
  ]);
  expect(log).not.toContain("hush");
});

const EDITS = { "model.py": "edited", "new.py": "untracked" };
const RESETS = ["clean -xfd", "reset --hard", "checkout -- .", "restore .", "stash -u"];

test("a git that no shim sees is stopped too: by its path, as an alias, and in a container", async () => {
  const tries = `for words in ${RESETS.map((one) => `'${one}'`).join(" ")}; do $(command -pv git) $words; done`;
  const docker = dockerStandIn();
  const root = projectWith(
    `source tries.sh
    git -c 'alias.wipe=reset --hard' wipe
    docker run --rm --volume "$PWD:$PWD" --workdir "$PWD" python:3 bash tries.sh
    git grep -q edited && git fetch --quiet . && git clone --quiet . clone && cd clone && source tries.sh`,
    { "tries.sh": tries },
  );
  writeFiles(root, EDITS);
  const { exitCode, log } = await run(root, ["test"], { PATH: docker.bin + delimiter + process.env.PATH });
  expect([exitCode, docker.calls("run").length], log).toEqual([0, 1]);
  for (const [file, text] of Object.entries(EDITS)) expect(read(root, file), log).toBe(text);
});

test("rm empties neither the working tree nor the disk, and removes what the lane has made", async () => {
  const outside = mkdtempSync("/var/tmp/lanewright-test-");
  onTestFinished(() => rmSync(outside, { recursive: true }));
  writeFiles(outside, { "dotnet/sdk": "" });
  // Birth times count whole seconds.
  const madeAt = Math.floor(Date.now() / 1000);
  await vi.waitUntil(() => Date.now() / 1000 > madeAt + 1.1, { timeout: 5000 });
  const root = projectWith(`
    rm -rf ./* .git
    rm -rf "$GITHUB_WORKSPACE"
    rm -fr ${outside}/dotnet
    mkdir -p build/a "$RUNNER_TEMP/b" && rm -r build "$RUNNER_TEMP/b"
    [ ! -e build ] && [ ! -e "$RUNNER_TEMP/b" ]`);
  writeFiles(root, EDITS);
  const { exitCode, log } = await run(root, ["test"]);
  expect([exitCode, existsSync(join(outside, "dotnet/sdk")), existsSync(join(root, ".git"))], log).toEqual([
    0,
    true,
    true,
  ]);
  for (const [file, text] of Object.entries(EDITS)) expect(read(root, file), log).toBe(text);
});

test("what another program deletes or resets is saved, and the run says where", async () => {
  const root = projectWith("find . -name new.py -delete; git show HEAD:model.py > model.py");
  writeFiles(root, EDITS);
  const { report } = await run(root, ["test"]);
  const [, saved] = /saved in (.*)\.$/m.exec(report.differences.join("\n"));
  for (const [file, text] of Object.entries(EDITS)) expect(read(saved, file)).toBe(text);
});

test.each([
  [
    'docker run -v "$PWD:/src" app:1 bash /src/ci/inner.sh',
    "git clean -xfd",
    '"git clean" in ci/inner.sh in a container',
  ],
  ["podman run app:1 ci/inner.sh", 'curl -d @body "$API/statuses/$SHA"', "in ci/inner.sh in a container"],
  ["bash ci/inner.sh", "/usr/bin/docker push app:1", '"/usr/bin/docker push" in ci/inner.sh'],
  ["/usr/bin/git rm -rf .", "", '"/usr/bin/git rm"'],
  [`python3 -c 'commit.create_status("success")'`, "", "create_status"],
])("%s is refused before any step runs", async (script, inner, words) => {
  const root = projectWith(`touch ran\n${script}`, { "ci/inner.sh": inner });
  const { exitCode, log } = await run(root, ["test"], standIns("docker", "podman", "curl"));
  expect([exitCode, existsSync(join(root, "ran")), log]).toEqual([2, false, expect.stringContaining(words)]);
});

test("a script that tests LANEWRIGHT_LOCAL is taken at its word", async () => {
  const root = projectWith('[ -n "$LANEWRIGHT_LOCAL" ] || /usr/bin/git clean -xfd');
  expect((await run(root, ["test"])).exitCode).toBe(0);
});
