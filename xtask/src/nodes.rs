//! Joins a rendered node to a real `kube-apiserver`.
//!
//! The task runs itself again in a sandbox that has only a loopback network and cannot write to
//! this machine. There the node's files are at their true paths, and every server ends with it.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use wavelift_toolchain::{Cache, output_of};

const TOKEN_ID: &str = "abcdef";
const TOKEN_SECRET: &str = "0123456789abcdef";
const BOOTSTRAP_KUBECONFIG: &str = "--kubeconfig=/var/lib/kubelet/bootstrap-kubeconfig";
const PACKAGES: [&str; 4] = [
    "kubernetes-server=1.34",
    "kubernetes-client=1.34",
    "etcd",
    "bubblewrap",
];
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, hide = true)]
    in_sandbox: bool,
}

pub fn run(args: &Args) -> Result<()> {
    if args.in_sandbox {
        return join();
    }
    let tools = install_tools()?;
    let work = tempfile::tempdir()?;
    prepare(work.path())?;
    let path = format!("{}:/usr/bin:/bin", tools.display());
    let mut sandbox = Command::new(tools.join("bwrap"));
    sandbox
        .args([
            "--unshare-all",
            "--unshare-user",
            "--uid",
            "0",
            "--gid",
            "0",
        ])
        .args([
            "--cap-drop",
            "ALL",
            "--cap-add",
            "CAP_NET_BIND_SERVICE",
            "--die-with-parent",
        ])
        .args(["--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/run"])
        .args(["--proc", "/proc", "--remount-ro", "/proc"])
        .args([
            "--clearenv",
            "--setenv",
            "PATH",
            &path,
            "--setenv",
            "HOME",
            "/run",
        ]);
    for folder in ["etc", "opt", "var"] {
        let inside = Path::new("/").join(folder);
        sandbox
            .arg("--bind")
            .args([work.path().join("root").join(folder), inside]);
    }
    // These may lie under the folders that were just replaced.
    let itself = env::current_exe()?;
    for kept in [&itself, tools.parent().context("no parent folder")?] {
        sandbox.arg("--ro-bind").args([kept, kept]);
    }
    sandbox.arg("--bind").args([work.path(), work.path()]);
    sandbox.arg("--chdir").arg(work.path());
    let status = sandbox
        .arg(&itself)
        .args(["nodes", "--in-sandbox"])
        .status()?;
    if !status.success() {
        bail!(
            "the node did not join; logs are in {}",
            work.keep().display()
        );
    }
    Ok(())
}

fn install_tools() -> Result<PathBuf> {
    let fill = |folder: &Path| {
        let mut create = Command::new("micromamba");
        create.args([
            "create",
            "--yes",
            "--quiet",
            "--channel",
            "conda-forge",
            "--prefix",
        ]);
        output_of(create.arg(folder.join("env")).args(PACKAGES)).map(drop)
    };
    let entry = Cache::of_user()?.entry("kubernetes-1.34", fill);
    Ok(entry
        .context("Kubernetes comes from conda-forge, through micromamba")?
        .join("env/bin"))
}

/// Makes the server's certificate, and a node's files and manifests from a configuration.
fn prepare(work: &Path) -> Result<()> {
    let certificate = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=cluster \
        -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.crt";
    output_of(
        Command::new("openssl")
            .args(certificate.split_whitespace())
            .current_dir(work),
    )?;
    let ca = fs::read_to_string(work.join("server.crt"))?;
    let config = work.join("node.yaml");
    fs::write(
        &config,
        format!(
            "version: v1
vm_size: Standard_ND96isr_MI300X_v5
kubernetes_ca_cert: {ca:?}
api_server_config: {{api_server_name: 127.0.0.1}}
bootstrapping_config: {{tls_bootstrapping_token: {TOKEN_ID}.{TOKEN_SECRET}}}
gpu_config: {{enable_amd_gpu: true, config_gpu_driver: true, gpu_device_plugin: true}}
kubelet_config:
  kubelet_flags: {{--hostname-override: gpu-node, --register-with-taints: 'amd.com/gpu=present:NoSchedule'}}
  enable_kubelet_config_file: true
  kubelet_config_file_config: {{max_pods: 30, authentication: {{webhook: {{cache_ttl: 1m}}}}}}
"
        ),
    )?;
    let repository = crate::repository();
    let node = |subcommand| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "run",
            "--quiet",
            "--package",
            "wavelift",
            "--",
            "node",
            subcommand,
        ]);
        cargo.current_dir(&repository);
        cargo
    };
    fs::create_dir(work.join("root"))?;
    output_of(
        node("provision")
            .arg(&config)
            .arg("--root")
            .arg(work.join("root")),
    )?;
    let nvidia = ["examples/nodes/azure-a100-mig.yaml", "--manifest"];
    fs::write(
        work.join("nvidia.yaml"),
        output_of(node("render").args(nvidia))?,
    )?;
    Ok(fs::write(
        work.join("tokens.csv"),
        "admin,admin,1,system:masters\n",
    )?)
}

fn start(name: &str, command_line: &str) -> Result<Child> {
    let mut words = command_line.split_whitespace();
    let log = fs::File::create(format!("{name}.log"))?;
    let mut command = Command::new(words.next().context("an empty command")?);
    command
        .args(words)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    command
        .spawn()
        .with_context(|| format!("cannot start {name}"))
}

fn kubectl(arguments: &str) -> Result<String> {
    Ok(output_of(
        Command::new("kubectl").args(arguments.split_whitespace()),
    )?)
}

fn as_admin(arguments: &str) -> Result<String> {
    kubectl(&format!(
        "--server=https://127.0.0.1 --certificate-authority=server.crt --token=admin {arguments}"
    ))
}

/// Asks until the answer holds `wanted`.
fn eventually(wanted: &str, mut ask: impl FnMut() -> Result<String>) -> Result<()> {
    let start = Instant::now();
    loop {
        match ask() {
            Ok(answer) if answer.contains(wanted) => return Ok(()),
            last if start.elapsed() > PATIENCE => bail!("waited for {wanted:?}, and got {last:?}"),
            _ => thread::sleep(Duration::from_secs(1)),
        }
    }
}

fn join() -> Result<()> {
    ensure!(
        Path::new("tokens.csv").exists(),
        "run `cargo xtask nodes` without options"
    );
    start(
        "etcd",
        "etcd --data-dir=etcd --listen-client-urls=http://127.0.0.1:2379 \
         --advertise-client-urls=http://127.0.0.1:2379 --listen-peer-urls=http://127.0.0.1:2380",
    )?;
    start(
        "kube-apiserver",
        "kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 \
         --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --secure-port=443 \
         --tls-cert-file=server.crt --tls-private-key-file=server.key --allow-privileged \
         --service-account-issuer=test --service-account-key-file=server.key \
         --service-account-signing-key-file=server.key --service-cluster-ip-range=10.0.0.0/24 \
         --token-auth-file=tokens.csv --enable-bootstrap-token-auth --authorization-mode=Node,RBAC",
    )?;
    eventually("ok", || as_admin("get --raw /readyz"))?;

    let who_am_i = || kubectl(&format!("{BOOTSTRAP_KUBECONFIG} auth whoami"));
    let early = format!("{:?}", who_am_i());
    ensure!(
        early.contains("Unauthorized"),
        "an unknown token gave {early}"
    );
    as_admin(&format!(
        "--namespace=kube-system create secret generic bootstrap-token-{TOKEN_ID} \
         --type=bootstrap.kubernetes.io/token --from-literal=token-id={TOKEN_ID} \
         --from-literal=token-secret={TOKEN_SECRET} --from-literal=usage-bootstrap-authentication=true"
    ))?;
    let user = format!("system:bootstrap:{TOKEN_ID}");
    eventually(&user, who_am_i)?;
    println!("the bootstrap kubeconfig is refused before its token exists, and is then {user}");

    print!(
        "{}",
        as_admin("create --validate=strict -f /etc/kubernetes/addons -f nvidia.yaml")?
    );

    as_admin(
        "create clusterrolebinding join --clusterrole=system:node-bootstrapper --group=system:bootstrappers",
    )?;
    // With no container runtime the kubelet soon stops, so it is restarted as systemd would.
    let launch = || start("kubelet", "bash /opt/wavelift/node/kubelet");
    let mut kubelet = launch()?;
    eventually(&user, || {
        if kubelet.try_wait()?.is_some() {
            kubelet = launch()?;
        }
        as_admin("get certificatesigningrequests")
    })?;
    let log = fs::read_to_string("kubelet.log")?;
    ensure!(
        !log.contains("strict decoding"),
        "the kubelet's configuration has unknown keys"
    );
    println!(
        "the real kubelet took the rendered flags and configuration, and asked for its certificate"
    );
    Ok(())
}
