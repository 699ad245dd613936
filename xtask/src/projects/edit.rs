//! The changes that someone might make to a project between two applies.

use fastrand::Rng;

use super::model::{Kind, MODULES, Project, Repetition};

impl Project {
    pub fn edit(&mut self, rng: &mut Rng) {
        for module in &mut self.modules {
            module.blocks.iter_mut().for_each(|block| block.fails = None);
            // An old move of one key could name an instance that is declared again.
            module.moved.retain(|(from, to)| !from.ends_with(']') && !to.ends_with(']'));
        }
        for _ in 0..rng.usize(2..7) {
            let module = if rng.bool() { 0 } else { rng.usize(..MODULES) };
            let size = self.modules[module].blocks.len();
            if size == 0 || rng.u8(..10) == 0 {
                self.insert_block(module, rng.usize(..=size), rng);
            } else {
                self.edit_block(module, rng.usize(..size), rng);
            }
        }
    }

    fn edit_block(&mut self, module: usize, position: usize, rng: &mut Rng) {
        let (_, new_name) = self.fresh_name();
        let module = &mut self.modules[module];
        let (links, earlier) = (module.links(position, rng), module.earlier(position, rng));
        let block = &mut module.blocks[position];
        let (address, is_call) = (block.address(), matches!(block.kind, Kind::Call(_)));
        match rng.u8(..22) {
            0..3 => block.input.constant += 1,
            3..7 => block.trigger.constant += 1,
            7 => block.input.links = links,
            8 => block.trigger.links = links,
            9 => block.depends_on = earlier.filter(|_| block.depends_on.is_none()),
            10 | 11 => block.create_before_destroy ^= true,
            12..15 if block.kind != Kind::Local => {
                let old_keys = block.keys();
                block.repetition = Repetition::random(rng);
                let new_keys = block.keys();
                let gone = old_keys.iter().find(|key| !new_keys.contains(key));
                let added = new_keys.iter().find(|key| !old_keys.contains(key));
                if let (Some(from), Some(to), true) =
                    (gone, added, block.is_movable() && rng.bool())
                {
                    module.moved.push((format!("{address}{from}"), format!("{address}{to}")));
                }
            }
            15 | 16 => {
                block.name = new_name;
                self.calls_changed |= is_call;
                if block.is_movable() && rng.u8(..4) > 0 {
                    module.moved.push((address, block.address()));
                }
            }
            17 | 18 => {
                if module.blocks.remove(position).is_movable() && rng.u8(..5) == 0 {
                    module.forgotten.push(address);
                }
            }
            // References that now point forwards are dropped, so dependencies can turn round.
            19 => {
                let block = module.blocks.remove(position);
                let last = module.blocks.len();
                module.blocks.push(block);
                module.blocks[last].input.links = module.links(last, rng);
            }
            _ => {
                block.fails = Some(if rng.u8(..3) == 0 { "destroy" } else { "create" });
                block.trigger.constant += 1;
            }
        }
    }

    /// Flags for one round's plan and apply: usually none.
    pub fn random_flags(&self, rng: &mut Rng) -> String {
        let Some(block) = rng.choice(&self.modules[0].blocks).filter(|block| block.is_movable())
        else {
            return String::new();
        };
        let instance =
            format!("{}{}", block.address(), rng.choice(block.keys()).unwrap_or_default());
        match rng.u8(..24) {
            0 => " -refresh=false".into(),
            1 => " -refresh-only".into(),
            2 | 3 if block.kind == Kind::Resource => format!(" '-replace={instance}'"),
            4 => format!(" '-target={instance}'"),
            5 => format!(" '-exclude={instance}'"),
            6 => format!(" -destroy '-target={instance}'"),
            _ => String::new(),
        }
    }
}
