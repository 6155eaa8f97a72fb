//! A parameter as it stands in the form.

use jobdeck_model::job::{Param, ParamType};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ParamDraft {
    pub name: String,
    pub r#type: ParamType,
    pub is_required: bool,
    pub default: String,
    pub choices: Vec<String>,
    pub description: String,
}

impl From<(String, Param)> for ParamDraft {
    fn from((name, Param { r#type, default, choices, description }): (String, Param)) -> Self {
        Self {
            name,
            r#type,
            is_required: default.is_none(),
            default: default.unwrap_or_default(),
            choices,
            description,
        }
    }
}

impl ParamDraft {
    /// None while nothing has been entered.
    pub fn declared(&self) -> Option<(String, Param)> {
        let Self { name, r#type, is_required, default, choices, description } = self.clone();
        let param = Param { r#type, default: (!is_required).then_some(default), choices, description };
        (*self != Self::default()).then_some((name, param))
    }
}
