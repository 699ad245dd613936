//! Times an engine beside OpenTofu and Terraform, on the same work and in one run.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use terrane_testkit::{Project, needs};

use crate::TaskResult;

struct Workload {
    name: &'static str,
    files: &'static [(&'static str, &'static str)],
    instances: usize,
    /// How many of [`STEPS`] it takes.
    steps: usize,
}

const WORKLOADS: &[Workload] = &[
    Workload {
        name: "aws",
        files: &[("main.tf", include_str!("aws.tf"))],
        instances: 20,
        steps: 4,
    },
    Workload {
        name: "flat",
        files: &[("main.tf", include_str!("flat.tf"))],
        instances: 1000,
        steps: 8,
    },
    Workload {
        name: "linked",
        files: &[("main.tf", include_str!("linked.tf"))],
        instances: 1000,
        steps: 8,
    },
    Workload {
        name: "modules",
        files: &[
            ("main.tf", include_str!("modules.tf")),
            ("team/main.tf", include_str!("team.tf")),
        ],
        instances: 1004,
        steps: 8,
    },
];

/// A label, the arguments, and text that proves the step did its work. `N` is the instance count.
const STEPS: &[(&str, &str, &str)] = &[
    ("init", "init", ""),
    ("first validate", "validate", ""),
    ("validate", "validate", ""),
    ("plan, all new", "plan -no-color -out=new.tfplan", "N to add"),
    ("apply", "apply -no-color new.tfplan", "N added"),
    ("plan, no changes", "plan -no-color -detailed-exitcode", "changes."),
    ("state list", "state list", "null_resource"),
    ("destroy", "destroy -no-color -auto-approve", "N destroyed"),
];

pub fn run(arguments: &[String]) -> TaskResult {
    let [engine, only @ ..] = arguments else { return Err("name the engine to time".into()) };
    if let Some(name) = only.iter().find(|name| WORKLOADS.iter().all(|known| known.name != *name)) {
        return Err(format!("there is no workload {name}").into());
    }
    for provider in ["hashicorp/null@3.3.0", "hashicorp/random@3.9.0", "hashicorp/aws@6.46.0"] {
        needs::provider(provider).map_err(|missing| missing.0)?;
    }
    let tofu = needs::tofu().map_err(|missing| missing.0)?;
    let terraform = needs::terraform().map_err(|missing| missing.0)?;
    let engine = Path::new(engine).canonicalize()?;

    println!("| Workload | Step | OpenTofu | Terraform | terrane | Times faster |");
    println!("| --- | --- | --- | --- | --- | --- |");
    let chosen =
        |workload: &&Workload| only.is_empty() || only.iter().any(|name| name == workload.name);
    for workload in WORKLOADS.iter().filter(chosen) {
        let (tofu, terraform, ours) = (
            seconds(&tofu, workload)?,
            seconds(&terraform, workload)?,
            seconds(&engine, workload)?,
        );
        for (step, (label, ..)) in STEPS.iter().enumerate().take(workload.steps) {
            let (tofu, terraform, ours) = (tofu[step], terraform[step], ours[step]);
            let ratio = tofu.min(terraform) / ours;
            println!(
                "| `{}` | {label} | {tofu:.2} s | {terraform:.2} s | {ours:.2} s | {ratio:.1} |",
                workload.name
            );
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The wall time of each step, in a new folder with empty caches.
fn seconds(engine: &Path, workload: &Workload) -> Result<Vec<f64>, Box<dyn Error>> {
    let mut project = Project::new(engine);
    let cache = project.path(".cache");
    project.env("TERRANE_CACHE_DIR", cache);
    for (name, text) in workload.files {
        project.write(name, text);
    }
    let time = |(_, arguments, proof): &(&str, &str, &str)| {
        let started = Instant::now();
        let output = project.command(arguments).output()?;
        let elapsed = started.elapsed().as_secs_f64();
        let proof = proof.replace('N', &workload.instances.to_string());
        if !output.status.success() || !String::from_utf8_lossy(&output.stdout).contains(&proof) {
            let errors = String::from_utf8_lossy(&output.stderr);
            return Err(format!(
                "{} {arguments} failed, or did not print {proof:?}\n{errors}",
                engine.display()
            )
            .into());
        }
        Ok(elapsed)
    };
    STEPS.iter().take(workload.steps).map(time).collect()
}
