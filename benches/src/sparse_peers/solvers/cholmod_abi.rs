//! The structures of CHOLMOD 3.0, with 32-bit indices.
//!
//! Fields that begin with `_` only hold a place.

use std::ffi::{c_long, c_void};

/// The major and minor version that has these layouts.
pub const VERSION: [i32; 2] = [3, 0];

#[repr(C)]
pub struct Common {
    _dbound_to_grow1: [f64; 3],
    _grow2_and_maxrank: [usize; 2],
    _supernodal_switch: f64,
    _supernodal_to_final_resymbol: [i32; 7],
    _zrelax: [f64; 3],
    _nrelax: [usize; 3],
    _prefer_zomplex_to_prefer_binary: [i32; 4],
    pub print: i32,
    _precise_and_try_catch: [i32; 2],
    _error_handler: usize,
    pub nmethods: i32,
    _current_and_selected: [i32; 2],
    pub method: [OrderingMethod; 10],
    _postorder_and_default_nesdis: [i32; 2],
    _metis_memory_and_dswitch: [f64; 2],
    _metis_nswitch_and_nrow: [usize; 2],
    _mark: c_long,
    _iworksize_to_iwork: [usize; 6],
    _itype_to_no_workspace_reallocate: [i32; 3],
    pub status: i32,
    pub fl: f64,
    pub lnz: f64,
    /// More than the remaining fields take.
    _rest: [u64; 512],
}

#[repr(C)]
pub struct OrderingMethod {
    _lnz_to_other_1: [f64; 9],
    _nd_small_and_other_2: [usize; 5],
    _aggressive_to_nd_components: [i32; 5],
    pub ordering: i32,
    _other_3: [usize; 4],
}

#[repr(C)]
pub struct Sparse {
    pub nrow: usize,
    pub ncol: usize,
    pub nzmax: usize,
    pub p: *const i32,
    pub i: *const i32,
    pub nz: *const i32,
    pub x: *const c_void,
    pub z: *const c_void,
    pub stype: i32,
    pub itype: i32,
    pub xtype: i32,
    pub dtype: i32,
    pub sorted: i32,
    pub packed: i32,
}

#[repr(C)]
pub struct Dense {
    pub nrow: usize,
    pub ncol: usize,
    pub nzmax: usize,
    pub d: usize,
    pub x: *const c_void,
    pub z: *const c_void,
    pub xtype: i32,
    pub dtype: i32,
}

/// The leading fields. Only CHOLMOD allocates one.
#[repr(C)]
pub struct Factor {
    _n_to_prev: [usize; 13],
    pub nsuper: usize,
    _ssize: usize,
    pub xsize: usize,
    _maxcsize_and_maxesize: [usize; 2],
    pub first_columns: *const i32,
    _pi_to_s: [usize; 3],
    _ordering_and_is_ll: [i32; 2],
    pub is_super: i32,
}
